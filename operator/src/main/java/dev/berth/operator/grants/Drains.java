package dev.berth.operator.grants;

import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuStatus;
import dev.berth.api.Pin;
import dev.berth.operator.state.BudgetRecord;
import dev.berth.operator.state.ClusterState;
import dev.berth.operator.state.PodRecord;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Picks the pods that are to leave a drained card in this round. */
final class Drains {
    /** The causes over which disruption budgets have a say. */
    static final Set<DisruptionCause> BY_EVICTION = Set.of(DisruptionCause.Preempted, DisruptionCause.Drained);

    private final ClusterState state;
    private final Memory memory;
    private final Predicate<String> agentSilentOn;
    private final Map<String, Long> allowanceByBudget = new HashMap<>();

    Drains(ClusterState state, Memory memory, Predicate<String> agentSilentOn) {
        this.state = state;
        this.memory = memory;
        this.agentSilentOn = agentSilentOn;
    }

    /** To be asked once for each pinned pod, since a yes draws on the pod's budgets. */
    Optional<Stepping.Want> want(PodRecord pod) {
        Pin pin = pod.pin().orElseThrow();
        return drainedCard(pin)
                .filter(_ -> pod.berth().orElseThrow().recreated()
                        && !memory.isProtected(pod.ref().uid()))
                .filter(_ -> isAsked(pod) || draw(pod))
                .map(card -> new Stepping.Want(
                        DisruptionCause.Drained, "GPU " + card.index() + " of " + pin.node() + " is being drained."));
    }

    /** Only once the card takes no grants, or the replacement could be put straight back. */
    private Optional<GpuStatus> drainedCard(Pin pin) {
        return Optional.ofNullable(state.gpuNodes().get(pin.node()))
                .filter(node -> !node.spec().drainedGpus().isEmpty())
                .flatMap(node -> node.status().gpus().stream()
                        .filter(card -> node.spec().drainedGpus().contains(card.uuid())
                                && pin.uuids().contains(card.uuid()))
                        .filter(card -> !card.available() || agentSilentOn.test(pin.node()))
                        .findFirst());
    }

    /** A dry run reserves nothing, and a job may exit on its signal, so the budget is counted here before any signal. */
    private boolean draw(PodRecord pod) {
        if (!pod.berth().orElseThrow().health().ready()) {
            return true;
        }
        List<BudgetRecord> budgets =
                state.budgets().stream().filter(budget -> covers(budget, pod)).toList();
        if (budgets.stream().anyMatch(budget -> allowance(budget) <= 0)) {
            return false;
        }
        budgets.forEach(budget -> allowanceByBudget.merge(budget.key(), -1L, Long::sum));
        return true;
    }

    private long allowance(BudgetRecord budget) {
        return allowanceByBudget.computeIfAbsent(
                budget.key(),
                _ -> budget.disruptionsAllowed()
                        - state.pods().values().stream()
                                .filter(pod -> isAsked(pod) && covers(budget, pod))
                                .count());
    }

    private static boolean isAsked(PodRecord pod) {
        return pod.displacement()
                .filter(record -> !record.cancelled() && BY_EVICTION.contains(record.cause()))
                .isPresent();
    }

    private static boolean covers(BudgetRecord budget, PodRecord pod) {
        return budget.namespace().equals(pod.ref().namespace())
                && budget.pods().matches(pod.footprint().labels());
    }
}
