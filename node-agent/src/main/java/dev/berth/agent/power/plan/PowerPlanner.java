package dev.berth.agent.power.plan;

import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.telemetry.phase.DetectedPhase;
import dev.berth.agent.telemetry.phase.GpuPhaseDetector;
import dev.berth.agent.telemetry.phase.GpuTelemetry;
import dev.berth.agent.telemetry.phase.Seconds;
import dev.berth.agent.telemetry.phase.TelemetrySample;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Makes all of a node's power decisions. It detects the phases in each sample, and chooses the settings from them. */
public final class PowerPlanner {
    /** The thread that launches kernels keeps one core busy for each GPU. CPU time beyond that is the data loaders'. */
    private static final double LOADER_CORES = 0.5;

    private static final double LOADERS_REST_S = 10;

    private record Controlled(SettingRange range, PhaseController controller) {}

    private final Map<String, GpuPhaseDetector> phases = new HashMap<>();
    private final Map<String, Controlled> controllers = new HashMap<>();
    private final Map<String, Duration> loadedAt = new HashMap<>();
    private PowerPolicySpec policy = PowerPolicySpec.DEFAULTS;
    private AdaptiveController adaptive = new AdaptiveController(policy.maxSlowdownPercent());
    private Map<String, MlPhase> latestByPod = Map.of();
    private @Nullable Duration lastAt;

    /** Plans the settings. {@code joules} is the energy that each GPU has used since the last sample, by UUID. */
    public PowerPlan next(TelemetrySample telemetry, Map<String, Double> joules, PowerPolicySpec inForce) {
        if (!inForce.equals(policy)) {
            policy = inForce;
            controllers.clear();
            adaptive = new AdaptiveController(policy.maxSlowdownPercent());
        }
        double elapsedS = lastAt == null ? 0 : Seconds.between(lastAt, telemetry.at());
        lastAt = telemetry.at();
        Map<String, PowerPlan.GpuPlan> gpus = new HashMap<>();
        List<AdaptiveController.GpuInput> inputs = new ArrayList<>();
        Map<String, MlPhase> latest = new HashMap<>();
        boolean lowered = false;
        for (GpuTelemetry gpu : telemetry.gpus()) {
            GpuPhaseDetector.Seen seen = phases.computeIfAbsent(gpu.uuid(), _ -> new GpuPhaseDetector())
                    .observe(telemetry, gpu);
            seen.byPod().forEach((pod, verdict) -> latest.merge(pod, verdict.latest(), DetectedPhase::moreDemanding));
            Optional<PhaseController> controller = controller(gpu);
            PowerCeilings setting = controller
                    .map(each -> each.next(
                            seen.byPod().values(),
                            gpu.sample().utilizationPercent().orElse(0),
                            elapsedS))
                    .orElse(PowerCeilings.AS_FOUND);
            lowered |= controller.filter(PhaseController::lowered).isPresent();
            gpus.put(gpu.uuid(), new PowerPlan.GpuPlan(seen.phase(), setting));
            inputs.add(new AdaptiveController.GpuInput(
                    gpu,
                    seen,
                    joules.getOrDefault(gpu.uuid(), 0.0),
                    controller.filter(PhaseController::steppedDown).isPresent()));
        }
        latestByPod = latest;
        phases.keySet().retainAll(gpus.keySet());
        controllers.keySet().retainAll(gpus.keySet());
        if (policy.mode() == PowerPolicySpec.Mode.Adaptive) {
            adaptive.next(telemetry, inputs, elapsedS)
                    .forEach((uuid, ceiling) -> gpus.computeIfPresent(
                            uuid,
                            (_, gpu) -> new PowerPlan.GpuPlan(
                                    gpu.phase(), gpu.setting().lower(ceiling))));
        }
        return new PowerPlan(gpus, pods(telemetry, inputs), lowered);
    }

    /** Returns the phase that the last sample alone suggests for each pod, by UID. */
    public Map<String, MlPhase> latestByPod() {
        return latestByPod;
    }

    /**
     * Returns no controller for an empty GPU, so that the next job finds it unchanged, or for one with unmanaged work.
     */
    private Optional<PhaseController> controller(GpuTelemetry gpu) {
        if (policy.mode() == PowerPolicySpec.Mode.Observe || gpu.pidsByPod().isEmpty() || gpu.unmanagedProcesses()) {
            controllers.remove(gpu.uuid());
            return Optional.empty();
        }
        Controlled known = controllers.get(gpu.uuid());
        if (known == null || !known.range().equals(gpu.range())) {
            known = new Controlled(gpu.range(), new PhaseController(policy, gpu.range()));
            controllers.put(gpu.uuid(), known);
        }
        return Optional.of(known.controller());
    }

    private Map<String, PowerPlan.PodPlan> pods(TelemetrySample telemetry, List<AdaptiveController.GpuInput> inputs) {
        Map<String, List<DetectedPhase>> verdicts = new HashMap<>();
        inputs.forEach(input -> input.seen()
                .byPod()
                .forEach((pod, verdict) ->
                        verdicts.computeIfAbsent(pod, _ -> new ArrayList<>()).add(verdict)));
        loadedAt.keySet().retainAll(verdicts.keySet());
        Map<String, EnergySaving> savings = adaptive.savings();
        Map<String, PowerPlan.PodPlan> pods = new HashMap<>();
        verdicts.forEach((pod, own) -> pods.put(
                pod,
                new PowerPlan.PodPlan(
                        own.stream().map(DetectedPhase::phase).reduce(MlPhase.Idle, DetectedPhase::moreDemanding),
                        cpuShare(telemetry, pod, own),
                        Optional.ofNullable(savings.get(pod)))));
        return pods;
    }

    /**
     * Data loaders work in bursts while the GPU computes, so their cores stay at full speed for a while after each
     * burst.
     */
    private double cpuShare(TelemetrySample telemetry, String pod, List<DetectedPhase> own) {
        if (policy.mode() == PowerPolicySpec.Mode.Observe || !policy.cpuFrequencyScaling()) {
            return 1;
        }
        if (telemetry.activity(pod).cpuCores().orElse(Double.POSITIVE_INFINITY) > own.size() + LOADER_CORES) {
            loadedAt.put(pod, telemetry.at());
        }
        Duration loaded = loadedAt.get(pod);
        return loaded != null && Seconds.between(loaded, telemetry.at()) < LOADERS_REST_S
                ? 1
                : own.stream()
                        .mapToDouble(verdict -> Math.max(
                                PhaseProfiles.cpu(policy, verdict.phase()),
                                PhaseProfiles.cpu(policy, verdict.latest())))
                        .max()
                        .orElseThrow();
    }
}
