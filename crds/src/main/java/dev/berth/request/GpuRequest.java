package dev.berth.request;

import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * A pod's request, after it has been checked. An empty value takes its default from the pod itself.
 *
 * @param containers the containers that see the GPU; if it is empty, the webhook chooses one
 * @param enforce its allocations are capped, where the node can do that
 * @param freezes it gives up its GPUs by being frozen, where the node can do that
 * @param idleTimeout how long it may do no GPU work before it yields to any waiter; if it is empty, its queue decides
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
        boolean enforce,
        boolean freezes,
        Optional<Duration> idleTimeout) {}
