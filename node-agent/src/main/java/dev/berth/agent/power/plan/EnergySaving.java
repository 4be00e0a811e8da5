package dev.berth.agent.power.plan;

/** The saving and the slowdown that the optimizer has measured, compared with the same work on unchanged GPUs. */
public record EnergySaving(double energyPercent, double slowdownPercent) {}
