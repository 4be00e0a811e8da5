package dev.berth.operator.placement.share;

import dev.berth.request.Comparables;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What its queue allows one waiting workload: how much it may take, and whose GPUs it may take back.
 *
 * <p>A workload within a guarantee may take from any queue that borrows. One that would borrow may take only from a queue
 * that, with all the victims gone, still borrows as much for its weight. Every such step makes the shares more even, so
 * reclaim ends when demand stays the same. That must hold both with and without recent use, because recent use keeps
 * changing even then.
 */
public final class ShareClaim {
    /** Two averages never quite meet, so without this a reclaim could come weeks after the last change of demand. */
    private static final double HISTORY_TOLERANCE = 0.1;

    private final Shares shares;
    private final QueueNode leaf;
    private final Map<String, Long> needs;
    private final List<QueueCap> caps;

    /** What the accounts on its path held at first, so that a gang's members are each judged as the whole gang. */
    private final Map<QueueAccount, Long> heldBefore = new HashMap<>();

    private final Map<String, Map<String, Double>> excesses = new HashMap<>();
    private long excessesVersion;
    private @Nullable Map<String, QueueNode> lenders;

    /** {@code needs} is what the whole workload would count for, by the product name of each GPU that could hold it. */
    public ShareClaim(Shares shares, String queue, boolean reclaimable, Map<String, Long> needs) {
        this.shares = shares;
        this.leaf = shares.leaf(queue);
        this.needs = needs;
        this.caps = QueueCap.over(leaf, reclaimable);
        leaf.path().forEach(each -> each.accounts().forEach(account -> heldBefore.put(account, account.later())));
    }

    public QueueNode leaf() {
        return leaf;
    }

    public List<QueueCap> caps() {
        return caps;
    }

    /** The least that the workload could count for. */
    public long leastNeed() {
        return needs.values().stream().min(Comparator.naturalOrder()).orElse(0L);
    }

    /** A cap that the workload would pass on whichever GPUs it ran. */
    public Optional<QueueCap> exceededCap() {
        Optional<QueueCap> exceeded = Optional.empty();
        for (String product : needs.keySet()) {
            exceeded = exceededCapOn(product);
            if (exceeded.isEmpty()) {
                break;
            }
        }
        return exceeded;
    }

    public Optional<QueueCap> exceededCapOn(String product) {
        return caps.stream()
                .filter(cap -> cap.account().covers(product) && needs.getOrDefault(product, 0L) > cap.roomLater())
                .findFirst();
    }

    /**
     * What the caps leave on GPUs of this product once the victims have gone.
     *
     * @param atOnce the pods that are leaving still count
     */
    public long room(String product, boolean atOnce, List<Charge> victims) {
        long room = Long.MAX_VALUE;
        for (QueueCap cap : caps) {
            if (cap.account().covers(product)) {
                long left = atOnce ? cap.roomNow() : cap.roomLater();
                for (Charge victim : victims) {
                    left += cap.freedBy(victim, shares);
                }
                room = Math.min(room, left);
            }
        }
        return room;
    }

    /** The standing that the workload would give its queue, against the siblings of this queue on its path. */
    public Standing standingAt(QueueNode top) {
        return bestStanding(leaf.path().subList(0, leaf.path().indexOf(top) + 1));
    }

    /** Whether it may use GPUs that are reserved for a workload of that other queue. */
    public boolean passesReservationOf(String queue) {
        QueueNode other = shares.leaf(queue);
        Standing mine = bestStanding(leaf.pathApartFrom(other));
        return !mine.isBorrowing()
                || mine.compareTo(Standing.of(other.pathApartFrom(leaf), "", QueueAccount::later, true)) < 0;
    }

    /** A quick test that rules out most workloads. */
    public boolean mayReclaim() {
        return !lenders().isEmpty();
    }

    /** A quick test that rules out most victims. */
    public boolean mayReclaim(Charge victim) {
        return lenders().containsKey(victim.queue()) && shares.isReclaimable(victim);
    }

    /** How far the victim's queue is over its share. GPUs are taken first where this is highest. */
    public double excessOf(Charge victim) {
        if (excessesVersion != shares.version()) {
            excessesVersion = shares.version();
            excesses.clear();
        }
        return excesses.computeIfAbsent(victim.queue(), _ -> new HashMap<>()).computeIfAbsent(productOf(victim), _ -> {
            Standing standing = standingOf(victim, QueueAccount::later, true);
            return standing.isBorrowing() ? standing.level() : 0;
        });
    }

    /** Judges the final set of victims in other queues. Each inner list is one pod, or a gang that can only go whole. */
    public boolean allows(List<List<Charge>> victims, boolean asBorrower) {
        Map<QueueAccount, Long> taken = new HashMap<>();
        ToLongFunction<QueueAccount> left = account -> account.later() - taken.getOrDefault(account, 0L);
        List<Charge> betweenBorrowers = new ArrayList<>();
        // The largest goes last, because only the last one may take its queue below its guarantee.
        for (List<Charge> unit : victims.stream()
                .sorted(Comparator.comparingLong(
                        each -> each.stream().mapToLong(Charge::total).sum()))
                .toList()) {
            Charge first = unit.getFirst();
            Standing mine = standingAgainst(first, true);
            Standing theirs = standingOf(first, left, true);
            if (mine.tier().compareTo(theirs.tier()) >= 0) {
                betweenBorrowers.add(first);
            }
            for (Charge charge : unit) {
                for (QueueNode queue : shares.leaf(charge.queue()).path()) {
                    queue.accounts().forEach(account -> taken.merge(account, account.partOf(charge), Long::sum));
                }
            }
        }
        return betweenBorrowers.stream()
                .allMatch(victim -> asBorrower && staysAbove(victim, left, true) && staysAbove(victim, left, false));
    }

    /** All that its queue adds to the question of whether the workload fits. While this stays equal, so does the answer. */
    public Object outlook() {
        long most = needs.values().stream().max(Comparator.naturalOrder()).orElse(0L);
        List<Object> outlook = new ArrayList<>();
        caps.forEach(cap -> outlook.add(List.of(Math.min(most, cap.roomNow()), Math.min(most, cap.roomLater()))));
        if (mayReclaim()) {
            outlook.add(shares.lastMinRuntimeEnd());
            Stream.concat(Stream.of(leaf), lenders().values().stream())
                    .flatMap(queue -> queue.path().stream())
                    .forEach(queue ->
                            outlook.add(List.of(queue.name(), queue.total().later())));
        }
        return outlook;
    }

    private boolean staysAbove(Charge victim, ToLongFunction<QueueAccount> left, boolean withHistory) {
        Standing mine = standingAgainst(victim, withHistory);
        Standing theirs = standingOf(victim, left, withHistory);
        return mine.isBorrowing()
                && theirs.isBorrowing()
                && Double.isFinite(mine.level())
                && mine.level() <= theirs.level() + (withHistory ? HISTORY_TOLERANCE : 0);
    }

    private Map<String, QueueNode> lenders() {
        if (lenders == null) {
            lenders = new LinkedHashMap<>();
            for (QueueNode other : shares.leaves()) {
                if (!other.equals(leaf)
                        && other.total().later() > 0
                        && needs.keySet().stream().anyMatch(product -> couldLend(other, product))) {
                    lenders.put(other.name(), other);
                }
            }
        }
        return lenders;
    }

    private boolean couldLend(QueueNode other, String product) {
        Standing mine = standingWith(leaf.pathApartFrom(other), product, false);
        Standing theirs = Standing.of(other.pathApartFrom(leaf), product, QueueAccount::later, false);
        if (mine.tier() != theirs.tier()) {
            return mine.compareTo(theirs) < 0;
        }
        return mine.isBorrowing()
                && mine.level() < theirs.level()
                && standingWith(leaf.pathApartFrom(other), product, true).level()
                        < Standing.of(other.pathApartFrom(leaf), product, QueueAccount::later, true)
                                        .level()
                                + HISTORY_TOLERANCE;
    }

    private Standing standingOf(Charge victim, ToLongFunction<QueueAccount> held, boolean withHistory) {
        return Standing.of(shares.leaf(victim.queue()).pathApartFrom(leaf), productOf(victim), held, withHistory);
    }

    private Standing standingAgainst(Charge victim, boolean withHistory) {
        return standingWith(leaf.pathApartFrom(shares.leaf(victim.queue())), productOf(victim), withHistory);
    }

    private Standing bestStanding(List<QueueNode> path) {
        Standing best = Standing.LAST;
        for (String product : needs.keySet()) {
            best = Comparables.min(best, standingWith(path, product, true));
        }
        return best;
    }

    private Standing standingWith(List<QueueNode> path, String product, boolean withHistory) {
        long need = needs.containsKey(product) ? needs.get(product) : leastNeed();
        return Standing.of(path, product, account -> heldBefore.getOrDefault(account, 0L) + need, withHistory);
    }

    private static String productOf(Charge charge) {
        return charge.byProduct().isEmpty()
                ? ""
                : Collections.min(charge.byProduct().keySet());
    }
}
