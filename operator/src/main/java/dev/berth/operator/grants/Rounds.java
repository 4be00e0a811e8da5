package dev.berth.operator.grants;

import dev.berth.operator.planning.Plan;
import dev.berth.operator.planning.Planner;
import dev.berth.operator.planning.Rank;
import dev.berth.operator.planning.Verdict;
import dev.berth.operator.state.ClusterState;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.state.WorkloadRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Decides one round after another, each from the whole state of the cluster. */
public final class Rounds {
    private static final Duration POD_CREATION_TIMEOUT = Duration.ofSeconds(10);

    private final Memory memory;
    private final Limits limits;
    private final Supplier<String> ids;
    private final Planner planner;

    /** {@code ids} supplies identifiers that were never used before. */
    public Rounds(Memory memory, Limits limits, Supplier<String> ids) {
        this.memory = memory;
        this.limits = limits;
        this.ids = ids;
        this.planner = new Planner(limits.strategy());
    }

    public Round decide(ClusterState state, Instant now) {
        memory.advance(now, state);
        Map<String, NodeLedger> ledgers = ledgers(state);
        Survey survey = new Survey(state, memory, limits, now);
        Plan plan = planner.plan(survey.take(ledgers.values()));
        Optional<Rank> expected = firstWithoutPod(state);

        Map<String, Verdict.Wait> waits = new HashMap<>(survey.held());
        Proposals proposals = new Proposals(expected, ids);
        Map<String, PodRecord> newcomers = new HashMap<>();
        plan.verdicts().forEach((uid, verdict) -> {
            PodRecord pod = state.pod(uid).orElseThrow();
            switch (verdict) {
                case Verdict.Wait wait -> waits.put(uid, wait);
                case Verdict.MakeRoom room -> {
                    waits.put(uid, room.meanwhile());
                    room.victims().forEach(victim -> newcomers.put(victim.pod().uid(), pod));
                }
                case Verdict.Place place -> proposals.add(pod, place);
            }
        });

        Predicate<String> silent = node -> Optional.ofNullable(ledgers.get(node))
                .map(NodeLedger::isAgentSilent)
                .orElse(true);
        List<Action> actions = new ArrayList<>(
                new Departures(state, memory, limits, new Stepping(limits, now, ids), silent).steps(newcomers));
        // One write a pod: a second would only conflict with the first.
        Set<String> written = actions.stream().map(Action::target).collect(Collectors.toCollection(HashSet::new));
        ledgers.forEach((node, ledger) -> {
            ledger.steps().stream().filter(step -> written.add(step.target())).forEach(actions::add);
            ledger.write(proposals.on(node)).ifPresent(actions::add);
        });
        return new Round(
                actions, waits, new Sequel(state, survey, plan, () -> new Proposals(expected, ids), memory, limits));
    }

    private Map<String, NodeLedger> ledgers(ClusterState state) {
        Map<String, List<PodRecord>> pinned = state.pods().values().stream()
                .filter(pod -> pod.pin().isPresent() && !pod.ended())
                .collect(Collectors.groupingBy(pod -> pod.pin().orElseThrow().node()));
        Map<String, NodeLedger> ledgers = new TreeMap<>();
        state.nodes().forEach((name, node) -> {
            if (limits.gpuNodes().matches(node.facts().labels())
                    || state.gpuNodes().containsKey(name)
                    || pinned.containsKey(name)) {
                ledgers.put(name, new NodeLedger(node, pinned.getOrDefault(name, List.of()), state, memory, limits));
            }
        });
        return ledgers;
    }

    /**
     * The first GpuWorkload in the queue whose pod is about to be created. For that moment nothing behind it is
     * placed, or a preempted workload could lose its turn between two of its pods.
     */
    private Optional<Rank> firstWithoutPod(ClusterState state) {
        Set<String> served = state.pods().values().stream()
                .filter(pod -> pod.berth().isPresent() && pod.live())
                .flatMap(pod -> Stream.ofNullable(pod.ref().owner()))
                .collect(Collectors.toSet());
        return state.workloads().values().stream()
                .filter(workload -> workload.mirrorOf().isEmpty()
                        && !workload.suspended()
                        && !workload.deleting()
                        && !served.contains(workload.uid()))
                .filter(workload -> workload.status().state() == null
                        || !workload.status().state().finished())
                .filter(workload ->
                        !WorkloadRecord.POD_REFUSED.equals(workload.status().reason()))
                .filter(workload -> !memory.outlasts(POD_CREATION_TIMEOUT, "podless", workload.uid()))
                .map(WorkloadRecord::rank)
                .min(Comparator.naturalOrder());
    }
}
