package dev.berth.sandbox.footprint;

import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.ProcessSample;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/**
 * The figures of one run. CPU is in percent of one core.
 *
 * @param peakRssMb since the agent started
 * @param steadyRssMb before and after the churn, as are {@code threads}, {@code openFiles} and {@code steadyCpuPercent}
 * @param nodeWritesPerMinute by the agent and the operator while nothing changes, workloads' statuses and the operator's
 *     Lease aside; of the two steady parts the higher counts
 */
public record AgentFootprint(
        double peakRssMb,
        List<Double> steadyRssMb,
        List<Double> churnRssMbByFifth,
        List<Integer> threads,
        List<Integer> openFiles,
        List<Double> steadyCpuPercent,
        double churnCpuPercent,
        double phaseCpuPercent,
        double phaseLoweredCpuPercent,
        double nodeWritesPerMinute,
        double busiestWorkloadWritesPerMinute,
        Map<String, Double> steadyWritesPerMinute,
        Map<String, Double> churnWritesPerMinute) {

    private static final int SETTLING_SECONDS = 60;

    /** The churn lasts {@code minutes}, between two steady parts of a sixth of that. Mode Phase comes last. */
    public static AgentFootprint measure(
            SandboxDir dir, KubernetesClient client, int metricsPort, int minutes, int churnSeconds)
            throws IOException, InterruptedException {
        try (AgentSampler observer = new AgentSampler(dir, metricsPort)) {
            NodeWorkloads tenants = new NodeWorkloads(client, dir);
            int shortSeconds = Math.max(10, 2 * minutes);
            tenants.setMode("Observe");
            tenants.fill();
            observer.watch(SETTLING_SECONDS);
            MeasuredPeriod steady = said("steady", observer.watch(10 * minutes));
            MeasuredPeriod churn = said("churn", observer.watch(60 * minutes, churnSeconds, tenants::replaceOldest));
            tenants.awaitAllOnGpus();
            observer.watch(SETTLING_SECONDS);
            MeasuredPeriod again = said("steady again", observer.watch(10 * minutes));
            tenants.setMode("Phase");
            MeasuredPeriod phase = said("mode Phase", observer.watch(shortSeconds));
            tenants.stallOneGpu();
            return of(steady, churn, again, phase, said("a GPU lowered", observer.watch(shortSeconds)));
        }
    }

    private static AgentFootprint of(
            MeasuredPeriod steady,
            MeasuredPeriod churn,
            MeasuredPeriod again,
            MeasuredPeriod phase,
            MeasuredPeriod lowered) {
        ProcessSample before = steady.samples().getLast();
        ProcessSample after = again.samples().getLast();
        return new AgentFootprint(
                MeasuredPeriod.rounded(lowered.samples().getLast().peakRssMb()),
                List.of(MeasuredPeriod.rounded(before.rssMb()), MeasuredPeriod.rounded(after.rssMb())),
                churn.rssTrendMb(),
                List.of(before.threads(), after.threads()),
                List.of(before.openFiles(), after.openFiles()),
                List.of(steady.cpuPercent(), again.cpuPercent()),
                churn.cpuPercent(),
                phase.cpuPercent(),
                lowered.cpuPercent(),
                Math.max(steady.nodeWritesPerMinute(), again.nodeWritesPerMinute()),
                Math.max(steady.busiestWorkloadWritesPerMinute(), again.busiestWorkloadWritesPerMinute()),
                steady.writesPerMinute(),
                churn.writesPerMinute());
    }

    private static MeasuredPeriod said(String part, MeasuredPeriod spell) {
        System.err.printf(
                "[bench] %s: %s%% of a core, %s MB%n",
                part, spell.cpuPercent(), spell.rssTrendMb().getLast());
        return spell;
    }
}
