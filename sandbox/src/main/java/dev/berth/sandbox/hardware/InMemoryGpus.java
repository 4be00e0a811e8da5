package dev.berth.sandbox.hardware;

import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.sandbox.home.NodeDir;
import java.util.Collections;
import java.util.List;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Function;

/** A node's GPUs for an agent that shares its JVM, where the NVML library can serve only one node. */
public final class InMemoryGpus implements GpuDriver {
    private final Simctl simctl;
    private final NodeDir node;
    private final DriverReading idle;

    /** The GPUs give the figures; what runs on them at this moment doesn't matter. */
    public InMemoryGpus(Simctl simctl, NodeDir node, List<SimulatedGpu> gpus) {
        this.simctl = simctl;
        this.node = node;
        this.idle = reading(gpus, _ -> List.of());
    }

    /** A process shows in the node's {@code /proc} before it takes memory, so a node with none needs no look. */
    @Override
    public DriverReading read() {
        return new KernelFiles(node).pids().isEmpty()
                ? idle
                : reading(simctl.smi(List.of(node)), SimulatedGpu::processes);
    }

    @Override
    public List<QuickSample> quickSample() {
        return new KernelFiles(node).pids().isEmpty()
                ? Collections.nCopies(
                        idle.gpus().size(), new QuickSample(0, OptionalInt.empty(), OptionalDouble.empty()))
                : List.of();
    }

    private static DriverReading reading(
            List<SimulatedGpu> gpus, Function<SimulatedGpu, List<SimulatedGpu.Holder>> holders) {
        return new DriverReading(
                "in-memory",
                gpus.stream().map(gpu -> measured(gpu, holders.apply(gpu))).toList());
    }

    private static GpuReading measured(SimulatedGpu gpu, List<SimulatedGpu.Holder> holders) {
        List<ProcessInfo> processes = holders.stream()
                .map(holder ->
                        new ProcessInfo(holder.pid(), ProcessInfo.Kind.Compute, OptionalLong.of(holder.usedMiB())))
                .toList();
        long usedMiB = holders.stream().mapToLong(SimulatedGpu.Holder::usedMiB).sum();
        return new GpuReading.Measured(
                gpu.index(), gpu.uuid(), gpu.model(), gpu.totalMiB(), gpu.reservedMiB(), usedMiB, processes);
    }
}
