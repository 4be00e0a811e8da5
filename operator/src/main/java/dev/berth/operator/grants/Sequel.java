package dev.berth.operator.grants;

import dev.berth.api.Grant;
import dev.berth.operator.planning.Plan;
import dev.berth.operator.state.ClusterState;
import dev.berth.operator.state.GpuNodeRecord;
import dev.berth.operator.state.NodeRecord;
import dev.berth.operator.state.PodRecord;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Between two rounds, places arrivals in the room that the last plan left, and lifts the gates of accepted grants. It
 * reads only the pods and nodes in the news, so a long queue does not slow it. It leaves whatever is in any doubt to
 * the next round, which sees all that it has done.
 */
public final class Sequel {
    private final ClusterState planned;
    private final Survey survey;
    private final Plan plan;
    private final Supplier<Proposals> noProposals;
    private final Memory memory;
    private final Limits limits;
    private final Set<String> bereft = new HashSet<>();
    private boolean upset;

    Sequel(
            ClusterState planned,
            Survey survey,
            Plan plan,
            Supplier<Proposals> noProposals,
            Memory memory,
            Limits limits) {
        this.planned = planned;
        this.survey = survey;
        this.plan = plan;
        this.noProposals = noProposals;
        this.memory = memory;
        this.limits = limits;
    }

    /** The maps are the pods by UID and the GpuNodes by name, as they are now. */
    public List<Action> decide(News news, Map<String, PodRecord> pods, Map<String, GpuNodeRecord> gpuNodes) {
        bereft.addAll(news.bereft());
        upset |= news.upset();
        if (upset) {
            return List.of();
        }
        Proposals proposals = noProposals.get();
        news.arrivals().stream()
                .flatMap(arrival -> Stream.ofNullable(pods.get(arrival.ref().uid())))
                .filter(this::isNewcomer)
                .sorted(Comparator.comparing(pod -> pod.berth().orElseThrow().rank()))
                .forEachOrdered(pod -> survey.arrival(pod)
                        .flatMap(plan::admit)
                        .filter(place -> hasPlannedCards(place.node(), gpuNodes))
                        .ifPresent(place -> proposals.add(pod, place)));

        ClusterState state = planned.with(pods, gpuNodes);
        List<Action> actions = new ArrayList<>();
        Stream.concat(news.reports().stream(), proposals.nodes().stream())
                .distinct()
                .forEach(name -> {
                    NodeRecord node = planned.nodes().get(name);
                    GpuNodeRecord gpuNode = gpuNodes.get(name);
                    if (node != null && gpuNode != null) {
                        memory.see(gpuNode);
                        actions.addAll(
                                steps(new NodeLedger(node, List.of(), state, memory, limits), proposals.on(name)));
                    }
                });
        return actions;
    }

    /** The replacement of a pod may have to wait for that pod, which only a round can tell. */
    private boolean isNewcomer(PodRecord pod) {
        return pod.gated()
                && pod.live()
                && planned.pod(pod.ref().uid()).isEmpty()
                && !bereft.contains(pod.ref().owner());
    }

    private boolean hasPlannedCards(String node, Map<String, GpuNodeRecord> gpuNodes) {
        GpuNodeRecord then = planned.gpuNodes().get(node);
        GpuNodeRecord now = gpuNodes.get(node);
        return then != null
                && now != null
                && then.uid().equals(now.uid())
                && Hosts.cards(then.status()).equals(Hosts.cards(now.status()));
    }

    private static List<Action> steps(NodeLedger ledger, List<Grant> proposals) {
        List<Action> steps = new ArrayList<>(ledger.steps());
        steps.removeIf(step -> !(step instanceof Action.PinPod));
        if (!proposals.isEmpty() && ledger.unavailable().isEmpty()) {
            ledger.write(proposals).ifPresent(steps::add);
        }
        return steps;
    }
}
