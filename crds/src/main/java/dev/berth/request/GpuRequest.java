package dev.berth.request;

import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * A pod's request, after it has been checked. An empty value takes its default from the pod itself.
 *
 * @param containers the containers that see the GPU; if it is empty, the webhook chooses one
 * @param enforce its allocations are capped, where the node can do that
 */
public record GpuRequest(
        Vram vram,
        int gpus,
        Optional<Integer> priority,
        boolean exclusive,
        GpuModels models,
        Optional<Boolean> preemptible,
        Optional<CheckpointSignal> signal,
        Duration checkpointGrace,
        List<String> containers,
        boolean enforce) {}
