package dev.berth.operator.planning;

import dev.berth.api.Names;
import dev.berth.operator.fit.NodeFilter;
import dev.berth.operator.planning.Refusals.Refusal;
import dev.berth.request.Sizes;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Serves a snapshot's waiters in order, and then any that arrive while it stands. No decision rests on the last plan:
 * room freed by a preemption stays with the newcomer because the newcomer is ahead in the queue, and is promised that
 * room again in every plan.
 */
public final class Plan {
    /** So many messages give figures. The rest stay the same as pods come and go, which spares a long queue its writes. */
    private static final int EXPLAINED_IN_FULL = 50;

    /** Waiters of one shape are interchangeable: when one finds no room, neither will the next. */
    private record Shape(
            Demand demand,
            int priority,
            boolean mayPreempt,
            boolean displaceable,
            Map<String, String> avoided,
            Object needs) {}

    private final Snapshot snapshot;
    private final Strategy strategy;
    private final Mix mix;
    private final Prospects prospects;
    private final Refusals refusals;
    private final Packer.Scale scale;
    private final Board board;
    private final Catalogue catalogue;
    private final Map<Shape, Refusal> refused = new HashMap<>();
    private final Map<String, Waiter> firstInLineForQuota = new HashMap<>();
    private final Map<String, Verdict> verdicts = new LinkedHashMap<>();
    private int explained;

    Plan(Snapshot snapshot, Strategy strategy, Mix mix, Prospects prospects, Refusals refusals) {
        this.refusals = refusals;
        this.snapshot = snapshot;
        this.strategy = strategy;
        this.mix = mix;
        this.prospects = prospects;
        this.scale = Packer.Scale.of(snapshot.hosts());
        this.board = new Board(snapshot, prospects);
        this.catalogue = new Catalogue(snapshot.hosts());
        snapshot.waiters().stream()
                .sorted(Comparator.comparing(Waiter::rank))
                .forEachOrdered(waiter -> verdicts.put(waiter.pod().uid(), serve(waiter)));
    }

    /** The verdict on each of the snapshot's waiters, by pod UID and in the queue's order. */
    public Map<String, Verdict> verdicts() {
        return verdicts;
    }

    /**
     * Places a waiter that has arrived since the snapshot, in room that nobody before it has a claim on. If there is
     * none, or if its place depends on pods of other nodes, which may have come or gone, it needs a new plan.
     */
    public Optional<Verdict.Place> admit(Waiter waiter) {
        return NodeFilter.isLocal(waiter.needs(), board.occupancy()) && serve(waiter) instanceof Verdict.Place place
                ? Optional.of(place)
                : Optional.empty();
    }

    private Verdict serve(Waiter waiter) {
        OptionalLong smallest = catalogue.smallestGrantMiB(waiter.demand());
        if (smallest.isEmpty()) {
            return snapshot.allCardsKnown()
                    ? new Verdict.Wait(
                            WaitReason.NoCardFits,
                            "Needs " + waiter.demand().text() + ", but " + catalogue.shortfall(waiter.demand()) + ".")
                    : new Verdict.Wait(
                            WaitReason.NoGpusReported,
                            "No card known so far can hold it, and some GPU nodes have not reported theirs.");
        }
        Optional<Verdict> pastQuota = checkQuota(waiter, smallest.getAsLong());
        if (pastQuota.isPresent()) {
            return pastQuota.get();
        }
        boolean mayPreempt = waiter.mayPreempt() && waiter.predecessor().isEmpty();
        Shape shape = new Shape(
                waiter.demand(),
                waiter.rank().priority(),
                mayPreempt,
                waiter.displaceable(),
                waiter.avoided(),
                board.occupancy().signature(waiter.needs()));
        Refusal refusal = refused.get(shape);
        if (refusal == null) {
            Search search = search(waiter);
            Optional<Spot> now = waiter.predecessor().isPresent() ? Optional.empty() : search.now();
            if (now.isPresent()) {
                return place(waiter, now.get());
            }
            Optional<Spot> later = search.later()
                    .or(() -> mayPreempt ? new VictimChoice(search, board::mayEvict).cheapest() : Optional.empty());
            if (later.isPresent()) {
                return makeRoom(waiter, later.get());
            }
            refusal = refuse(shape, search);
            refused.put(shape, refusal);
        }
        return explained++ < EXPLAINED_IN_FULL ? refusal.inFull() : refusal.inShort();
    }

    private Search search(Waiter waiter) {
        Ask ask = Ask.of(waiter.demand(), waiter.needs().footprint().requests());
        Packer packer = new Packer(strategy.placement(), mix.observe(ask), scale);
        Catalogue.Match match = catalogue.match(waiter.demand());
        return new Search(waiter, board, match, prospects.of(ask, match.models(), packer));
    }

    private Refusal refuse(Shape shape, Search search) {
        Refusal refusal = waitForPredecessor(search.waiter())
                .map(wait -> new Refusal(wait, wait))
                .orElseGet(() -> refusals.of(shape, search));
        if (isOverdue(search.waiter())) {
            Reservation.make(search);
        }
        return refusal;
    }

    private Verdict place(Waiter waiter, Spot spot) {
        board.book(waiter, spot, Holder.Standing.FIXED);
        return new Verdict.Place(spot.host().node().name(), spot.gpus());
    }

    private Verdict makeRoom(Waiter waiter, Spot spot) {
        String node = spot.host().node().name();
        board.book(waiter, spot, Holder.Standing.PROMISED);
        Verdict.Wait meanwhile = waitForPredecessor(waiter)
                .orElseGet(() -> spot.victims().isEmpty()
                        ? new Verdict.Wait(
                                WaitReason.WaitingForRelease,
                                "Room on " + node
                                        + " is kept for it, and is free once the pods that are ending have left the card.")
                        : new Verdict.Wait(
                                WaitReason.Preempting,
                                "Waits for " + Explanation.names(spot.victims()) + " to step aside on " + node + "."));
        return new Verdict.MakeRoom(node, spot.gpus(), spot.victims(), meanwhile);
    }

    private static Optional<Verdict.Wait> waitForPredecessor(Waiter waiter) {
        return waiter.predecessor()
                .map(_ -> new Verdict.Wait(
                        WaitReason.WaitingForPredecessor, "Waits for the pod that it replaces to leave its card."));
    }

    /** An overdue waiter that only its quota stops goes before all that follow it in its Namespace. */
    private Optional<Verdict> checkQuota(Waiter waiter, long neededMiB) {
        String namespace = waiter.pod().namespace();
        OptionalLong quota = snapshot.tenant(namespace).quotaMiB();
        if (quota.isEmpty()) {
            return Optional.empty();
        }
        String limit = "the Namespace's " + Names.VRAM_QUOTA + " of " + Sizes.format(quota.getAsLong());
        if (neededMiB > board.quotaLeftMiB(namespace)) {
            if (neededMiB <= quota.getAsLong()
                    && isOverdue(waiter)
                    && !firstInLineForQuota.containsKey(namespace)
                    && !search(waiter).hosts().isEmpty()) {
                firstInLineForQuota.put(namespace, waiter);
            }
            return Optional.of(new Verdict.Wait(
                    WaitReason.QuotaExceeded, "A grant of " + Sizes.format(neededMiB) + " would pass " + limit + "."));
        }
        return Optional.ofNullable(firstInLineForQuota.get(namespace))
                .map(first -> new Verdict.Wait(
                        WaitReason.ReservedForOlder,
                        "What is left of " + limit + " is kept for "
                                + first.pod().qualifiedName() + ", which is ahead in the queue."));
    }

    private boolean isOverdue(Waiter waiter) {
        return !waiter.rank().queuedAt().plus(strategy.backfillWindow()).isAfter(snapshot.now());
    }
}
