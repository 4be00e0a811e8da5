package dev.berth.operator.planning;

import dev.berth.api.GpuShare;
import dev.berth.operator.fit.NodeFilter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Looks for room for a waiter. It changes nothing on the board. */
final class Search {
    private final Waiter waiter;
    private final Board board;
    private final Catalogue.Match match;
    private final NodeFilter filter;
    private final Prospects.View prospects;
    private @Nullable List<HostState> hosts;

    Search(Waiter waiter, Board board, Catalogue.Match match, Prospects.View prospects) {
        this.waiter = waiter;
        this.board = board;
        this.match = match;
        this.prospects = prospects;
        this.filter = new NodeFilter(waiter.needs(), board.occupancy());
    }

    Waiter waiter() {
        return waiter;
    }

    Board board() {
        return board;
    }

    NodeFilter filter() {
        return filter;
    }

    /** The nodes that the waiter could run on if they were empty. */
    List<HostState> hosts() {
        if (hosts == null) {
            hosts = board.hosts().stream()
                    .filter(host -> mismatch(host).isEmpty())
                    .toList();
        }
        return hosts;
    }

    Optional<String> mismatch(HostState host) {
        int lacking = waiter.demand().gpus();
        for (int i = 0; lacking > 0 && i < host.cards().size(); i++) {
            lacking -= match.test(host.cards().get(i).card()) ? 1 : 0;
        }
        if (lacking > 0) {
            return Optional.of("no such GPUs");
        }
        if (host.holders().size() >= Host.MOST_GRANTS) {
            return Optional.of("Berth's limit of " + Host.MOST_GRANTS + " grants on a node");
        }
        return host.unavailable()
                .or(() -> Optional.ofNullable(waiter.avoided().get(host.node().name())))
                .or(() -> filter.mismatch(host.node()));
    }

    /** The cards of the right model and size. */
    List<CardState> suitable(HostState host) {
        return host.cards().stream().filter(card -> match.test(card.card())).toList();
    }

    /** Those of them that are in service, and not kept for an older waiter. */
    List<CardState> open(HostState host) {
        return host.cards().stream().filter(card -> isOpen(host, card)).toList();
    }

    /** The best spot in which it can start at once. */
    Optional<Spot> now() {
        return best(List.of(board::absentNow, board::absentLater));
    }

    /** The best spot that will be free without any more victims. */
    Optional<Spot> later() {
        return best(List.of(board::absentLater));
    }

    /** The spot on this node once these victims have gone too. */
    Optional<Spot> without(HostState host, List<Holder> victims) {
        return on(host, List.of(absentWith(victims)), victims);
    }

    Predicate<String> absentWith(List<Holder> victims) {
        Set<String> ids = victims.stream().map(Holder::id).collect(Collectors.toSet());
        return id -> board.absentLater(id) || ids.contains(id);
    }

    private Optional<Spot> best(List<Predicate<String>> views) {
        Spot best = null;
        for (int i = 0, count = board.hosts().size(); i < count; i++) {
            if (prospects.mayBeat(board.roomAt(i), best)
                    && mismatch(board.hosts().get(i)).isEmpty()) {
                Spot spot = on(board.hosts().get(i), views, List.of()).orElse(null);
                if (spot != null && (best == null || spot.cost().compareTo(best.cost()) < 0)) {
                    best = spot;
                }
            }
        }
        return Optional.ofNullable(best);
    }

    private Optional<Spot> on(HostState host, List<Predicate<String>> views, List<Holder> victims) {
        Demand demand = waiter.demand();
        List<CardState> fitting = new ArrayList<>();
        for (CardState card : host.cards()) {
            if (card.fits(demand, views.getFirst()) && card.fits(demand, views.getLast()) && isOpen(host, card)) {
                fitting.add(card);
            }
        }
        if (fitting.size() < demand.gpus()
                || views.stream()
                        .anyMatch(view -> filter.conflict(host.node(), view).isPresent())) {
            return Optional.empty();
        }
        // Where a grant's size depends on the card, the quota may allow only the smaller ones.
        long quotaLeft = board.quotaLeftMiB(waiter.pod().namespace());
        fitting.removeIf(card -> demand.sizeOn(card.card()) > quotaLeft);
        if (fitting.size() < demand.gpus()) {
            return Optional.empty();
        }
        Predicate<String> absent = views.getLast();
        List<Room.Slot> slots =
                fitting.stream().map(card -> card.slot(absent).orElseThrow()).toList();
        Packer.Choice choice =
                prospects.choose(Room.of(host, board.occupancy().free(host.node(), absent), absent), slots);
        List<Room.Slot> wanted = new ArrayList<>(choice.slots());
        List<CardState> chosen = new ArrayList<>();
        for (int i = 0; i < slots.size(); i++) {
            if (wanted.remove(slots.get(i))) {
                chosen.add(fitting.get(i));
            }
        }
        List<GpuShare> gpus = chosen.stream()
                .map(CardState::card)
                .sorted(Comparator.comparingInt(Card::index))
                .map(card -> new GpuShare(card.uuid(), demand.sizeOn(card)))
                .toList();
        return Optional.of(new Spot(host, gpus, choice.cost(), victims)).filter(spot -> spot.grantedMiB() <= quotaLeft);
    }

    private boolean isOpen(HostState host, CardState card) {
        return match.test(card.card())
                && card.card().unavailable().isEmpty()
                && (host.reservations().isEmpty() || host.barring(waiter, card).isEmpty());
    }
}
