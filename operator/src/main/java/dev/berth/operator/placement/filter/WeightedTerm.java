package dev.berth.operator.placement.filter;

/** A term that makes the nodes which it matches more attractive, or less so if its weight is negative. */
public record WeightedTerm<T>(int weight, T term) {}
