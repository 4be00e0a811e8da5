package dev.berth.operator.placement.share;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A queue in the tree. */
public final class QueueNode {
    private static final Duration HALF_LIFE = Duration.ofDays(1);

    private final QueueConfig config;
    private final List<QueueNode> children = new ArrayList<>();

    /** This queue and then its ancestors, without the root. */
    private final List<QueueNode> path = new ArrayList<>();

    private final List<QueueAccount> accounts = new ArrayList<>();
    private double recentlyBorrowed;

    /** Makes the root if there is no parent. */
    QueueNode(QueueConfig config, @Nullable QueueNode parent) {
        this.config = config;
        accounts.add(new QueueAccount(config.name(), Optional.empty(), config.bounds()));
        new TreeMap<>(config.models())
                .forEach((model, bounds) -> accounts.add(new QueueAccount(config.name(), Optional.of(model), bounds)));
        if (parent != null) {
            parent.children.add(this);
            path.add(this);
            path.addAll(parent.path);
        }
    }

    public String name() {
        return config.name();
    }

    public List<QueueNode> children() {
        return children;
    }

    /** The account of all models together. */
    public QueueAccount total() {
        return accounts.getFirst();
    }

    /** The account of all models together, and then those of single models. */
    public List<QueueAccount> accounts() {
        return accounts;
    }

    /** The average of what it has held beyond its guarantee, in {@link MicroGpus}. */
    public double recentlyBorrowed() {
        return recentlyBorrowed;
    }

    public void restoreRecentlyBorrowed(double micro) {
        recentlyBorrowed = micro;
    }

    double weight() {
        return config.weight();
    }

    List<QueueNode> path() {
        return path;
    }

    Duration minRuntime() {
        for (QueueNode queue : path) {
            if (queue.config.minRuntime().isPresent()) {
                return queue.config.minRuntime().get();
            }
        }
        return Duration.ZERO;
    }

    /** The part of this queue's path that the other queue's path does not share. */
    List<QueueNode> pathApartFrom(QueueNode other) {
        int mine = path.size();
        int theirs = other.path.size();
        while (mine > 1 && theirs > 1 && path.get(mine - 1).equals(other.path.get(theirs - 1))) {
            mine--;
            theirs--;
        }
        return path.subList(0, mine);
    }

    /** Adds a period, in which the queue held what it holds now, to the average. */
    void pass(Duration period) {
        double kept = Math.pow(0.5, (double) period.toMillis() / HALF_LIFE.toMillis());
        recentlyBorrowed = kept * recentlyBorrowed + (1 - kept) * Math.max(0, total().now() - total().guarantee());
    }
}
