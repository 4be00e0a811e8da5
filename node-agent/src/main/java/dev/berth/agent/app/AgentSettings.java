package dev.berth.agent.app;

import java.nio.file.Path;

/**
 * Says on which node an agent runs, and where it finds the host's files.
 *
 * @param namespace where its Lease is kept
 */
public record AgentSettings(String node, String namespace, Path procRoot, Path sysRoot, Path kubeletRoot) {}
