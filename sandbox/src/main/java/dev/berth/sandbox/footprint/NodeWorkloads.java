package dev.berth.sandbox.footprint;

import dev.berth.api.GpuWorkload;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.hardware.Simctl;
import dev.berth.sandbox.hardware.SimulatedGpu;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.Polling;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;

/** The jobs on the node, and its policy. Each job reports its progress more often than the agent looks. */
final class NodeWorkloads {
    static final int PODS = 32;

    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private final KubernetesClient client;
    private final SandboxDir dir;
    private final Deque<String> oldestFirst = new ArrayDeque<>();
    private int started;

    NodeWorkloads(KubernetesClient client, SandboxDir dir) {
        this.client = client;
        this.dir = dir;
    }

    void setMode(String mode) {
        client.resource("""
                apiVersion: berth.dev/v1
                kind: PowerPolicy
                metadata: {name: bench}
                spec: {mode: %s}
                """.formatted(mode)).serverSideApply();
    }

    /** Four to a T4. */
    void fill() {
        while (oldestFirst.size() < PODS) {
            start("vram: 3Gi", "3Gi", "GpuCompute");
        }
        awaitAllOnGpus();
    }

    void replaceOldest() {
        deleteOldest();
        start("vram: 3Gi", "3Gi", "GpuCompute");
    }

    /** Starts again with smaller jobs, and one that waits for data on a GPU of its own, until that GPU is lowered. */
    void stallOneGpu() {
        while (!oldestFirst.isEmpty()) {
            deleteOldest();
        }
        await("the GPUs to empty", gpus -> processes(gpus) == 0);
        start("gpus: 1", "2Gi", "DataLoading");
        await("the first job to start", gpus -> processes(gpus) == 1);
        while (oldestFirst.size() < PODS) {
            start("vram: 2Gi", "2Gi", "GpuCompute");
        }
        awaitAllOnGpus();
        await(
                "a GPU to be lowered",
                gpus -> gpus.stream()
                                .map(SimulatedGpu::clockCeilingMHz)
                                .distinct()
                                .count()
                        > 1);
    }

    void awaitAllOnGpus() {
        await(PODS + " jobs to run", gpus -> processes(gpus) == PODS);
    }

    private void start(String request, String vram, String phase) {
        String name = "job-" + started++;
        client.resource("""
                apiVersion: berth.dev/v1
                kind: GpuWorkload
                metadata: {name: %s}
                spec:
                  %s
                  template:
                    spec:
                      containers:
                        - name: main
                          image: example.invalid/job
                          command: [berth-sim, --vram, %s, --step-ms, "400", --phases, "%s:1000s"]
                """.formatted(name, request, vram, phase)).create();
        oldestFirst.add(name);
    }

    private void deleteOldest() {
        client.resources(GpuWorkload.class).withName(oldestFirst.remove()).delete();
    }

    private void await(String what, Predicate<List<SimulatedGpu>> reached) {
        Simctl simctl = new Simctl(Install.current());
        if (!Polling.within(PATIENCE, () -> reached.test(simctl.smi(dir.nodes())))) {
            throw new SandboxException("waited %s s for %s".formatted(PATIENCE.toSeconds(), what));
        }
    }

    private static int processes(List<SimulatedGpu> gpus) {
        return gpus.stream().mapToInt(gpu -> gpu.processes().size()).sum();
    }
}
