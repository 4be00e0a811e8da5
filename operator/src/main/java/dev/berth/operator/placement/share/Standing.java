package dev.berth.operator.placement.share;

import dev.berth.request.Comparables;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * How much a queue holds, measured by what it is entitled to. This is the one order of queues: the lowest standing is
 * served first, and GPUs are taken back from the highest.
 *
 * @param level within a guarantee, the part of it that is used. Beyond that, what is borrowed for each unit of weight
 */
public record Standing(Tier tier, double level) implements Comparable<Standing> {
    public enum Tier {
        WITHIN_MODEL_GUARANTEE,
        WITHIN_GUARANTEE,
        BORROWING
    }

    static final Standing LAST = new Standing(Tier.BORROWING, Double.POSITIVE_INFINITY);

    /**
     * The standing of a leaf against the queues outside this path. A guarantee anywhere on the path protects it.
     *
     * @param path from the leaf upwards
     * @param held what each account is taken to hold
     * @param withHistory recent borrowing counts on top of present borrowing
     */
    static Standing of(List<QueueNode> path, String product, ToLongFunction<QueueAccount> held, boolean withHistory) {
        QueueNode top = path.getLast();
        double borrowed =
                held.applyAsLong(top.total()) - top.total().guarantee() + (withHistory ? top.recentlyBorrowed() : 0);
        Standing best = top.weight() == 0 ? LAST : new Standing(Tier.BORROWING, borrowed / top.weight());
        for (QueueNode queue : path) {
            for (QueueAccount account : queue.accounts()) {
                long amount = held.applyAsLong(account);
                if (account.guarantee() > 0 && amount <= account.guarantee() && account.covers(product)) {
                    Tier tier = account.model().isPresent() ? Tier.WITHIN_MODEL_GUARANTEE : Tier.WITHIN_GUARANTEE;
                    best = Comparables.min(best, new Standing(tier, (double) amount / account.guarantee()));
                }
            }
        }
        return best;
    }

    boolean isBorrowing() {
        return tier == Tier.BORROWING;
    }

    @Override
    public int compareTo(Standing other) {
        return tier == other.tier ? Double.compare(level, other.level) : tier.compareTo(other.tier);
    }
}
