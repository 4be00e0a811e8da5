package dev.berth.agent.tuning;

import dev.berth.agent.gpu.Glance;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Spares most looks while nothing acts on the phases, every pod computes or idles, and the cards show no change. */
final class Repose {
    /** Longer than a phase takes to show, so that no look is spared while one is about to. */
    private static final int SETTLING_LOOKS = 6;

    private static final Duration LONGEST_GAP = Duration.ofSeconds(5);

    private Map<String, MlPhase> phases = Map.of();
    private List<Glance> settled = List.of();
    private int calmLooks;
    private Duration lookedAt = Duration.ZERO;

    /** Asked once at each poll, with the latest glance at the cards. */
    boolean sparesLook(PowerPolicySpec policy, List<Glance> glances, Duration now) {
        if (policy.mode() != PowerPolicySpec.Mode.Observe
                || policy.cpuScheduler() != PowerPolicySpec.CpuScheduler.Default
                || !resembleSettled(glances)) {
            settled = glances;
            calmLooks = 0;
        }
        return calmLooks >= SETTLING_LOOKS && now.minus(lookedAt).compareTo(LONGEST_GAP) < 0;
    }

    /** Takes what the newest sample of each pod looks like. */
    void looked(Map<String, MlPhase> latestByPod, Duration now) {
        boolean calm = latestByPod.equals(phases)
                && phases.values().stream().allMatch(phase -> phase == MlPhase.GpuCompute || phase == MlPhase.Idle);
        calmLooks = calm ? Math.min(calmLooks + 1, SETTLING_LOOKS) : 0;
        phases = latestByPod;
        lookedAt = now;
    }

    private boolean resembleSettled(List<Glance> glances) {
        return !glances.isEmpty()
                && glances.size() == settled.size()
                && IntStream.range(0, glances.size())
                        .allMatch(i -> glances.get(i).worksAs(settled.get(i)));
    }
}
