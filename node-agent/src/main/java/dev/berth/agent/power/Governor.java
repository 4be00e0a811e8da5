package dev.berth.agent.power;

import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.phase.CardLook;
import dev.berth.agent.phase.CardPhases;
import dev.berth.agent.phase.Look;
import dev.berth.agent.phase.Seconds;
import dev.berth.agent.phase.Verdict;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** All of a node's power decisions: phases from each look, and settings from the phases. */
public final class Governor {
    /** The thread that launches kernels spins on one core for each card. CPU time past that is the loaders'. */
    private static final double LOADER_CORES = 0.5;

    private static final double LOADERS_REST_S = 10;

    private record Controlled(CardRange range, PhaseController controller) {}

    private final Map<String, CardPhases> phases = new HashMap<>();
    private final Map<String, Controlled> controllers = new HashMap<>();
    private final Map<String, Duration> loadedAt = new HashMap<>();
    private PowerPolicySpec policy = PowerPolicySpec.DEFAULTS;
    private Searches searches = new Searches(policy.maxSlowdownPercent());
    private Map<String, MlPhase> latestByPod = Map.of();
    private @Nullable Duration lastAt;

    /** {@code joules} is what each card has used since the last look, by UUID. */
    public Plan next(Look look, Map<String, Double> joules, PowerPolicySpec inForce) {
        if (!inForce.equals(policy)) {
            policy = inForce;
            controllers.clear();
            searches = new Searches(policy.maxSlowdownPercent());
        }
        double elapsedS = lastAt == null ? 0 : Seconds.between(lastAt, look.at());
        lastAt = look.at();
        Map<String, Plan.CardPlan> cards = new HashMap<>();
        List<Searches.Part> parts = new ArrayList<>();
        Map<String, MlPhase> latest = new HashMap<>();
        boolean hurry = false;
        for (CardLook card : look.cards()) {
            CardPhases.Seen seen =
                    phases.computeIfAbsent(card.uuid(), _ -> new CardPhases()).observe(look, card);
            seen.byPod().forEach((pod, verdict) -> latest.merge(pod, verdict.latest(), Verdict::moreDemanding));
            Optional<PhaseController> controller = controller(card);
            CardSetting setting = controller
                    .map(each -> each.next(
                            seen.byPod().values(),
                            card.sample().utilizationPercent().orElse(0),
                            elapsedS))
                    .orElse(CardSetting.AS_FOUND);
            hurry |= controller.filter(PhaseController::lowered).isPresent();
            cards.put(card.uuid(), new Plan.CardPlan(seen.phase(), setting));
            parts.add(new Searches.Part(
                    card,
                    seen,
                    joules.getOrDefault(card.uuid(), 0.0),
                    controller.filter(PhaseController::steppedDown).isPresent()));
        }
        latestByPod = latest;
        phases.keySet().retainAll(cards.keySet());
        controllers.keySet().retainAll(cards.keySet());
        if (policy.mode() == PowerPolicySpec.Mode.Adaptive) {
            searches.next(look, parts, elapsedS)
                    .forEach((uuid, ceiling) -> cards.computeIfPresent(
                            uuid,
                            (_, card) -> new Plan.CardPlan(
                                    card.phase(), card.setting().lower(ceiling))));
        }
        return new Plan(cards, pods(look, parts), hurry);
    }

    /** What the last look alone made of each pod, by UID. */
    public Map<String, MlPhase> latestByPod() {
        return latestByPod;
    }

    /** An empty card is as found for the next job, and Berth slows nobody's work but its own pods'. */
    private Optional<PhaseController> controller(CardLook card) {
        if (policy.mode() == PowerPolicySpec.Mode.Observe || card.pidsByPod().isEmpty() || card.strangers()) {
            controllers.remove(card.uuid());
            return Optional.empty();
        }
        Controlled known = controllers.get(card.uuid());
        if (known == null || !known.range().equals(card.range())) {
            known = new Controlled(card.range(), new PhaseController(policy, card.range()));
            controllers.put(card.uuid(), known);
        }
        return Optional.of(known.controller());
    }

    private Map<String, Plan.PodPlan> pods(Look look, List<Searches.Part> parts) {
        Map<String, List<Verdict>> verdicts = new HashMap<>();
        parts.forEach(part -> part.seen()
                .byPod()
                .forEach((pod, verdict) ->
                        verdicts.computeIfAbsent(pod, _ -> new ArrayList<>()).add(verdict)));
        loadedAt.keySet().retainAll(verdicts.keySet());
        Map<String, Saving> savings = searches.savings();
        Map<String, Plan.PodPlan> pods = new HashMap<>();
        verdicts.forEach((pod, own) -> pods.put(
                pod,
                new Plan.PodPlan(
                        own.stream().map(Verdict::phase).reduce(MlPhase.Idle, Verdict::moreDemanding),
                        cpuShare(look, pod, own),
                        Optional.ofNullable(savings.get(pod)))));
        return pods;
    }

    /** Loaders work in bursts while the card computes, so they keep their cores' speed for a while after each. */
    private double cpuShare(Look look, String pod, List<Verdict> own) {
        if (policy.mode() == PowerPolicySpec.Mode.Observe || !policy.cpuFrequencyScaling()) {
            return 1;
        }
        if (look.activity(pod).cpuCores().orElse(Double.POSITIVE_INFINITY) > own.size() + LOADER_CORES) {
            loadedAt.put(pod, look.at());
        }
        Duration loaded = loadedAt.get(pod);
        return loaded != null && Seconds.between(loaded, look.at()) < LOADERS_REST_S
                ? 1
                : own.stream()
                        .mapToDouble(verdict ->
                                Math.max(Profiles.cpu(policy, verdict.phase()), Profiles.cpu(policy, verdict.latest())))
                        .max()
                        .orElseThrow();
    }
}
