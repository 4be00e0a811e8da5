package dev.berth.agent.gpu;

/** An error that the driver has reported for the GPU with this UUID. It does not say which process was hit. */
public record XidEvent(String uuid, long code) {}
