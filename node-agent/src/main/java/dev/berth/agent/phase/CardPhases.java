package dev.berth.agent.phase;

import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.gpu.CardSample;
import dev.berth.api.MlPhase;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/** The detectors of one card: one for each pod on it, and one for the card as a whole. */
public final class CardPhases {
    private static final double NVLINK_BYTES_PER_S = 10e6;

    /** Loaders fill PCIe one way. Only a collective fills it both ways. */
    private static final double PCIE_BYTES_PER_S = 500e6;

    /**
     * What goes on on a card.
     *
     * @param byPod by UID
     */
    public record Seen(MlPhase phase, Map<String, Verdict> byPod) {}

    private final PhaseDetector whole = new PhaseDetector();
    private final Map<String, PhaseDetector> byPod = new HashMap<>();
    private final Rate nvlinkSent = new Rate();
    private final Rate nvlinkReceived = new Rate();
    private final Rate pcieSent = new Rate();
    private final Rate pcieReceived = new Rate();

    public Seen observe(Look look, CardLook card) {
        boolean traffic = linksAreBusy(look.at(), card.sample().links());
        MlPhase wholePhase = whole.observe(
                        look.at(), evidence(card, card.sample().utilizationPercent(), traffic, PodActivity.UNSEEN))
                .phase();
        MlPhase phase = card.strangers() || card.pidsByPod().isEmpty() ? wholePhase : MlPhase.Idle;
        byPod.keySet().retainAll(card.pidsByPod().keySet());
        Map<String, Verdict> verdicts = new HashMap<>();
        for (String pod : card.pidsByPod().keySet()) {
            boolean peers = traffic
                    || look.cards().stream()
                            .anyMatch(other -> !other.uuid().equals(card.uuid())
                                    && other.pidsByPod().containsKey(pod));
            Verdict verdict = byPod.computeIfAbsent(pod, _ -> new PhaseDetector())
                    .observe(look.at(), evidence(card, utilization(card, pod), peers, look.activity(pod)));
            verdicts.put(pod, verdict);
            phase = Verdict.moreDemanding(phase, verdict.phase());
        }
        return new Seen(phase, verdicts);
    }

    /** Pods that take turns on a full card each show a fraction of it, so one that takes its turn is as busy as the card. */
    private static OptionalInt utilization(CardLook card, String pod) {
        OptionalInt whole = card.sample().utilizationPercent();
        OptionalInt own = card.percentOf(pod);
        if (card.users() == 1 || whole.isEmpty() || own.isEmpty()) {
            return whole;
        }
        int explained = card.sample().percentByPid().orElseThrow().values().stream()
                .mapToInt(Integer::intValue)
                .sum();
        boolean takesTurns =
                own.getAsInt() >= PhaseDetector.QUIET_PERCENT || 2 * own.getAsInt() * card.users() >= explained;
        return takesTurns ? whole : own;
    }

    private static Evidence evidence(CardLook card, OptionalInt utilization, boolean peers, PodActivity activity) {
        CardSample sample = card.sample();
        CardRange range = card.range();
        OptionalDouble powerShare = sample.powerW().isPresent() && range.watts().isPresent()
                ? OptionalDouble.of(
                        sample.powerW().getAsDouble() / range.watts().get().standard())
                : OptionalDouble.empty();
        double clockShare = sample.clockMHz().isPresent() && range.topMHz().isPresent()
                ? Math.min(
                        1,
                        (double) sample.clockMHz().getAsInt() / range.topMHz().getAsInt())
                : 1;
        return new Evidence(utilization, powerShare, clockShare, peers, activity);
    }

    private boolean linksAreBusy(Duration now, CardSample.Links links) {
        double nvlink = nvlinkSent.next(now, links.nvlinkSent()).orElse(0)
                + nvlinkReceived.next(now, links.nvlinkReceived()).orElse(0);
        double pcie = Math.min(
                pcieSent.next(now, links.pcieSent()).orElse(0),
                pcieReceived.next(now, links.pcieReceived()).orElse(0));
        return nvlink > NVLINK_BYTES_PER_S || pcie > PCIE_BYTES_PER_S;
    }
}
