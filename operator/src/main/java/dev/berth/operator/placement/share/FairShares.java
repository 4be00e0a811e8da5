package dev.berth.operator.placement.share;

import java.util.HashMap;
import java.util.Map;
import java.util.function.ToDoubleBiFunction;
import java.util.function.ToDoubleFunction;

/**
 * Works out what each queue would hold if the cluster were divided now: first the guarantees, and then the rest by weight.
 * This is where {@link Standing} leads. It is shown to people, and no decision rests on it.
 */
public final class FairShares {
    private static final int HALVINGS = 100;

    private final Map<String, Long> waiting;
    private final Map<String, Double> shares = new HashMap<>();

    private FairShares(Map<String, Long> waiting) {
        this.waiting = waiting;
    }

    /** Returns the share of each queue by its name. {@code waiting} is by leaf, and all amounts are {@link MicroGpus}. */
    public static Map<String, Double> of(Shares tree, Map<String, Long> waiting, long capacity) {
        FairShares division = new FairShares(waiting);
        division.divide(tree.root(), (double) capacity);
        return division.shares;
    }

    private void divide(QueueNode parent, double amount) {
        Map<QueueNode, Long> demands = new HashMap<>();
        parent.children().forEach(child -> demands.put(child, demandOf(child)));
        ToDoubleFunction<QueueNode> demand = child -> demands.getOrDefault(child, 0L);
        ToDoubleFunction<QueueNode> guaranteed =
                child -> Math.min((double) child.total().guarantee(), demand.applyAsDouble(child));
        Map<QueueNode, Double> given = new HashMap<>();
        parent.children().forEach(child -> given.put(child, 0.0));
        raise(
                given,
                amount,
                (child, level) -> Math.min(
                        guaranteed.applyAsDouble(child), level * child.total().guarantee() / MicroGpus.GPU));
        raise(
                given,
                amount,
                (child, level) -> Math.min(
                        demand.applyAsDouble(child),
                        guaranteed.applyAsDouble(child)
                                + Math.max(0, level * child.weight() - child.recentlyBorrowed())));
        // Queues with a weight of 0 divide what is still left.
        raise(
                given,
                amount,
                (child, level) -> Math.min(demand.applyAsDouble(child), guaranteed.applyAsDouble(child) + level));
        given.forEach((child, share) -> {
            shares.put(child.name(), share);
            divide(child, share);
        });
    }

    /** Raises the shares to the highest common level at which they still add up to no more than the amount. */
    private static void raise(
            Map<QueueNode, Double> given, double amount, ToDoubleBiFunction<QueueNode, Double> atLevel) {
        double low = 0;
        double high = 1e18;
        boolean fits = false;
        for (int i = 0; i < HALVINGS; i++) {
            double middle = (low + high) / 2;
            double sum = 0;
            for (Map.Entry<QueueNode, Double> each : given.entrySet()) {
                sum += Math.max(each.getValue(), atLevel.applyAsDouble(each.getKey(), middle));
            }
            fits |= sum <= amount;
            low = sum <= amount ? middle : low;
            high = sum <= amount ? high : middle;
        }
        double level = low;
        if (fits) {
            given.replaceAll((child, share) -> Math.max(share, atLevel.applyAsDouble(child, level)));
        }
    }

    private long demandOf(QueueNode queue) {
        long demand = queue.children().isEmpty()
                ? queue.total().now() + waiting.getOrDefault(queue.name(), 0L)
                : queue.children().stream().mapToLong(this::demandOf).sum();
        return Math.min(demand, queue.total().limit().orElse(Long.MAX_VALUE));
    }
}
