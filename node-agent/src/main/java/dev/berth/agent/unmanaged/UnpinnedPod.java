package dev.berth.agent.unmanaged;

import dev.berth.api.PodRef;

/**
 * Holds all that the agent keeps of a running pod that Berth has not pinned.
 *
 * @param gpuLimit how many GPUs it has asked of the device plugin
 */
public record UnpinnedPod(PodRef ref, String workload, int gpuLimit) {}
