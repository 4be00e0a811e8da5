package dev.berth.agent.telemetry.phase;

import dev.berth.agent.gpu.SensorSample;
import dev.berth.agent.gpu.SettingRange;
import dev.berth.api.MlPhase;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/** Detects the phases on one GPU. It has a detector for each pod, and one for the GPU as a whole. */
public final class GpuPhaseDetector {
    private static final double NVLINK_BYTES_PER_S = 10e6;

    /** Data loaders use PCIe in one direction. Only a collective uses it heavily in both. */
    private static final double PCIE_BYTES_PER_S = 500e6;

    /**
     * The phase of the GPU, and of each pod on it.
     *
     * @param byPod by UID
     */
    public record Seen(MlPhase phase, Map<String, DetectedPhase> byPod) {}

    private final PhaseDetector whole = new PhaseDetector();
    private final Map<String, PhaseDetector> byPod = new HashMap<>();
    private final CounterRate nvlinkSent = new CounterRate();
    private final CounterRate nvlinkReceived = new CounterRate();
    private final CounterRate pcieSent = new CounterRate();
    private final CounterRate pcieReceived = new CounterRate();

    public Seen observe(TelemetrySample telemetry, GpuTelemetry gpu) {
        boolean traffic = linksAreBusy(telemetry.at(), gpu.sample().links());
        MlPhase wholePhase = whole.observe(
                        telemetry.at(), evidence(gpu, gpu.sample().utilizationPercent(), traffic, PodActivity.UNSEEN))
                .phase();
        MlPhase phase = gpu.unmanagedProcesses() || gpu.pidsByPod().isEmpty() ? wholePhase : MlPhase.Idle;
        byPod.keySet().retainAll(gpu.pidsByPod().keySet());
        Map<String, DetectedPhase> verdicts = new HashMap<>();
        for (String pod : gpu.pidsByPod().keySet()) {
            boolean peers = traffic
                    || telemetry.gpus().stream()
                            .anyMatch(other -> !other.uuid().equals(gpu.uuid())
                                    && other.pidsByPod().containsKey(pod));
            DetectedPhase verdict = byPod.computeIfAbsent(pod, _ -> new PhaseDetector())
                    .observe(telemetry.at(), evidence(gpu, utilization(gpu, pod), peers, telemetry.activity(pod)));
            verdicts.put(pod, verdict);
            phase = DetectedPhase.moreDemanding(phase, verdict.phase());
        }
        return new Seen(phase, verdicts);
    }

    /**
     * Pods that take turns on a full GPU each show a fraction of its utilisation. Such a pod counts as busy as the
     * whole GPU.
     */
    private static OptionalInt utilization(GpuTelemetry gpu, String pod) {
        OptionalInt whole = gpu.sample().utilizationPercent();
        OptionalInt own = gpu.percentOf(pod);
        if (gpu.users() == 1 || whole.isEmpty() || own.isEmpty()) {
            return whole;
        }
        int explained = gpu.sample().percentByPid().orElseThrow().values().stream()
                .mapToInt(Integer::intValue)
                .sum();
        boolean takesTurns =
                own.getAsInt() >= PhaseDetector.QUIET_PERCENT || 2 * own.getAsInt() * gpu.users() >= explained;
        return takesTurns ? whole : own;
    }

    private static PhaseInput evidence(GpuTelemetry gpu, OptionalInt utilization, boolean peers, PodActivity activity) {
        SensorSample sample = gpu.sample();
        SettingRange range = gpu.range();
        OptionalDouble powerShare = sample.powerW().isPresent() && range.watts().isPresent()
                ? OptionalDouble.of(
                        sample.powerW().getAsDouble() / range.watts().get().standard())
                : OptionalDouble.empty();
        double clockShare = sample.clockMHz().isPresent() && range.topMHz().isPresent()
                ? Math.min(
                        1,
                        (double) sample.clockMHz().getAsInt() / range.topMHz().getAsInt())
                : 1;
        return new PhaseInput(utilization, powerShare, clockShare, peers, activity);
    }

    private boolean linksAreBusy(Duration now, SensorSample.Links links) {
        double nvlink = nvlinkSent.next(now, links.nvlinkSent()).orElse(0)
                + nvlinkReceived.next(now, links.nvlinkReceived()).orElse(0);
        double pcie = Math.min(
                pcieSent.next(now, links.pcieSent()).orElse(0),
                pcieReceived.next(now, links.pcieReceived()).orElse(0));
        return nvlink > NVLINK_BYTES_PER_S || pcie > PCIE_BYTES_PER_S;
    }
}
