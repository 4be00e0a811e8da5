package dev.berth.sandbox.e2e;

import dev.berth.sandbox.hardware.SimulatedGpu;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Adds up over time what the simulated GPUs themselves say, to compare Berth's reports with. */
final class HardwareMeter {
    /** What one node's GPUs did while they had a process. */
    record Totals(double gpuHours, double usedGiBHours, double kWh) {
        Totals plus(Totals other) {
            return new Totals(gpuHours + other.gpuHours, usedGiBHours + other.usedGiBHours, kWh + other.kWh);
        }
    }

    static final double JOULES_PER_KWH = 3.6e6;

    private final Sandbox sandbox;
    private final Map<String, Totals> byNode = new HashMap<>();
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().daemon().factory());
    private List<SimulatedGpu> last;
    private long lastNanos = System.nanoTime();

    HardwareMeter(Sandbox sandbox) {
        this.sandbox = sandbox;
        last = sandbox.smi();
        var _ = timer.scheduleWithFixedDelay(this::sample, 0, 100, TimeUnit.MILLISECONDS);
    }

    /** Stops, and returns the totals of each node. */
    Map<String, Totals> stop() {
        timer.close();
        return byNode;
    }

    private void sample() {
        List<SimulatedGpu> gpus = sandbox.smi();
        long nanos = System.nanoTime();
        double hours = (nanos - lastNanos) / 3.6e12;
        for (int i = 0; i < gpus.size(); i++) {
            SimulatedGpu gpu = gpus.get(i);
            if (!gpu.processes().isEmpty()) {
                double kWh = (gpu.energyJoules() - last.get(i).energyJoules()) / JOULES_PER_KWH;
                byNode.merge(gpu.node(), new Totals(hours, hours * gpu.usedMiB() / 1024, kWh), Totals::plus);
            }
        }
        last = gpus;
        lastNanos = nanos;
    }
}
