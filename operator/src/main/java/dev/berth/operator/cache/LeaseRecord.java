package dev.berth.operator.cache;

/** An agent's Lease, which has the name of its node. */
public record LeaseRecord(String name, String renewTime) {}
