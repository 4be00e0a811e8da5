package dev.berth.agent.power;

/** What the search has measured, against the same work on the cards as found. */
public record Saving(double energyPercent, double slowdownPercent) {}
