package dev.berth.operator.planning;

import dev.berth.api.Names;
import dev.berth.request.Sizes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Says why a waiter has no spot, from the node and card that it is nearest to having. */
final class Explanation {
    private static final int NAMES_LISTED = 3;

    private record Near(HostState host, CardState card) {}

    private final Search search;
    private final Board board;
    private final Demand demand;

    Explanation(Search search) {
        this.search = search;
        this.board = search.board();
        this.demand = search.waiter().demand();
    }

    /** Without {@code figures} the message names no holder or amount, so it does not change whenever a pod ends. */
    Verdict.Wait why(boolean figures) {
        Optional<Spot> butForBudgets = new VictimChoice(search, _ -> true).cheapest();
        if (butForBudgets.isPresent()) {
            return wait(
                    WaitReason.DisruptionBudget,
                    "it would have to preempt " + names(butForBudgets.get().victims())
                            + ", which a PodDisruptionBudget does not allow");
        }
        List<HostState> hosts =
                search.hosts().stream().filter(host -> obstacle(host).isEmpty()).toList();
        if (hosts.isEmpty()) {
            return wait(WaitReason.NoMatchingNode, "no GPU node can take the pod: " + obstacles());
        }
        Near near = hosts.stream()
                .map(this::decidingCard)
                .min(Comparator.comparing(Near::card, nearestFirst()))
                .orElseThrow();
        Card card = near.card().card();
        String where = "GPU " + card.index() + " of " + near.host().node().name();
        if (card.unavailable().isPresent()) {
            return wait(
                    WaitReason.GpuUnavailable,
                    where + " is unavailable: " + card.unavailable().get() + others(card));
        }
        if (!near.card().fits(demand, board::absentLater)) {
            return wait(
                    WaitReason.InsufficientVram,
                    figures
                            ? where + " " + shortage(near.card())
                            : "no card has room, and others are ahead in the queue");
        }
        return near.host()
                .barring(search.waiter(), near.card())
                .map(reservation -> wait(
                        WaitReason.ReservedForOlder,
                        where + " is kept for " + reservation.owner().pod().qualifiedName()
                                + ", which is ahead in the queue"))
                .orElseGet(() -> wait(
                        WaitReason.QuotaExceeded,
                        "a grant on the cards that are free would pass the Namespace's " + Names.VRAM_QUOTA));
    }

    static String names(List<Holder> holders) {
        String listed = holders.stream()
                .map(holder -> holder.pod().qualifiedName())
                .sorted()
                .limit(NAMES_LISTED)
                .collect(Collectors.joining(", "));
        return holders.size() > NAMES_LISTED ? listed + " and " + (holders.size() - NAMES_LISTED) + " more" : listed;
    }

    private Optional<String> obstacle(HostState host) {
        List<Holder> displaceable = host.holders().stream()
                .filter(search.waiter()::mayDisplace)
                .filter(holder -> !search.filter().isAttractedTo(holder.id(), host.node()))
                .toList();
        return search.mismatch(host).or(() -> search.filter().conflict(host.node(), search.absentWith(displaceable)));
    }

    private String obstacles() {
        Map<String, List<String>> nodes = new TreeMap<>();
        for (HostState host : board.hosts()) {
            obstacle(host)
                    .ifPresent(obstacle -> nodes.computeIfAbsent(obstacle, _ -> new ArrayList<>())
                            .add(host.node().name()));
        }
        return nodes.entrySet().stream()
                .limit(8)
                .map(entry -> entry.getKey() + " ("
                        + (entry.getValue().size() == 1
                                ? entry.getValue().getFirst()
                                : entry.getValue().size() + " nodes")
                        + ")")
                .collect(Collectors.joining(", "));
    }

    /** The worst of the best cards that the waiter would take on this node. */
    private Near decidingCard(HostState host) {
        return new Near(
                host,
                search.suitable(host).stream().sorted(nearestFirst()).toList().get(demand.gpus() - 1));
    }

    private Comparator<CardState> nearestFirst() {
        return Comparator.comparing(
                        (CardState card) -> card.card().unavailable().isPresent())
                .thenComparing(card -> !card.fits(demand, board::absentLater))
                .thenComparingLong(card -> demand.sizeOn(card.card()) - card.freeMiB(board::absentLater));
    }

    private String shortage(CardState card) {
        List<Holder> staying = card.holders().stream()
                .filter(holder -> !board.absentLater(holder.id()))
                .toList();
        String state = staying.size() >= card.maxPods()
                ? "has its maxPodsPerGpu of " + card.maxPods()
                : "has " + Sizes.format(Math.max(0, card.freeMiB(board::absentLater))) + " free";
        return state
                + (staying.isEmpty() ? "" : " beside " + names(staying))
                + others(card.card())
                + (staying.isEmpty() ? "" : ", and preemption cannot make room");
    }

    private static String others(Card card) {
        return card.others().isEmpty() ? "" : " (" + card.others() + ")";
    }

    private Verdict.Wait wait(WaitReason reason, String because) {
        return new Verdict.Wait(reason, "Needs " + demand.text() + "; " + because + ".");
    }
}
