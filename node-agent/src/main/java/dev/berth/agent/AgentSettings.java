package dev.berth.agent;

import java.nio.file.Path;

/**
 * Where an agent runs.
 *
 * @param namespace where its Lease is kept
 */
public record AgentSettings(String node, String namespace, Path procRoot, Path sysRoot, Path kubeletRoot) {}
