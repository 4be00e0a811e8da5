package dev.berth.operator.placement.share;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The queues, and what each of them holds. While there is no GpuQueue it counts nothing. */
public final class Shares {
    private final QueueNode root = new QueueNode(QueueConfig.of("(cluster)", QueueConfig.Bounds.NONE), null);
    private final Map<String, QueueNode> byName = new LinkedHashMap<>();
    private final List<QueueNode> leaves;
    private final Map<String, Charge> charges = new HashMap<>();

    /** How many charges reach their minimum runtime at each time. */
    private final NavigableMap<Instant, Integer> minRuntimeEnds = new TreeMap<>();

    private Instant now = Instant.EPOCH;
    private Instant lastMinRuntimeEnd = Instant.EPOCH;
    private long version;

    /** Each parent must be among the queues, and they must form no cycle. */
    public Shares(Collection<QueueConfig> queues) {
        byName.put(
                QueueConfig.IMPLICIT,
                new QueueNode(QueueConfig.of(QueueConfig.IMPLICIT, QueueConfig.Bounds.NONE), root));
        addChildren(
                root,
                Optional.empty(),
                queues.stream()
                        .sorted(Comparator.comparing(QueueConfig::name))
                        .collect(Collectors.groupingBy(QueueConfig::parent)));
        leaves = byName.values().stream()
                .filter(queue -> queue.children().isEmpty())
                .toList();
    }

    /** Takes over the time and the history from the tree that this one replaces. */
    public void continueFrom(Shares earlier) {
        now = earlier.now;
        version = earlier.version + 1;
        byName.forEach((name, queue) ->
                earlier.named(name).ifPresent(old -> queue.restoreRecentlyBorrowed(old.recentlyBorrowed())));
    }

    public boolean isEnabled() {
        return byName.size() > 1;
    }

    /** The parent of the queues that name none. */
    public QueueNode root() {
        return root;
    }

    public Optional<QueueNode> named(String name) {
        return Optional.ofNullable(byName.get(name));
    }

    /** Rises with every change to what a queue holds. */
    public long version() {
        return version;
    }

    public void add(String id, Charge charge) {
        remove(id);
        charges.put(id, charge);
        count(charge, 1);
    }

    public void remove(String id) {
        Optional.ofNullable(charges.remove(id)).ifPresent(charge -> count(charge, -1));
    }

    public Optional<Charge> chargeOf(String id) {
        return Optional.ofNullable(charges.get(id));
    }

    /** Moves the history and the minimum runtimes on to this time. */
    public void advance(Instant time) {
        if (time.isAfter(now)) {
            if (!now.equals(Instant.EPOCH)) {
                byName.values().forEach(queue -> queue.pass(Duration.between(now, time)));
            }
            lastMinRuntimeEnd = nextDue().filter(end -> !end.isAfter(time)).orElse(lastMinRuntimeEnd);
            now = time;
        }
    }

    /** When the next pod reaches its minimum runtime. */
    public Optional<Instant> nextDue() {
        return Optional.ofNullable(minRuntimeEnds.higherKey(now));
    }

    /** Work may still name a queue that has just been deleted or given children. It counts as in the implicit queue. */
    public QueueNode leaf(String name) {
        QueueNode queue = byName.get(name);
        return queue != null && queue.children().isEmpty() ? queue : requireNonNull(byName.get(QueueConfig.IMPLICIT));
    }

    List<QueueNode> leaves() {
        return leaves;
    }

    Instant lastMinRuntimeEnd() {
        return lastMinRuntimeEnd;
    }

    boolean isReclaimable(Charge charge) {
        return charge.reclaimable()
                && (leaf(charge.queue()).minRuntime().isZero()
                        || minRuntimeEnd(charge)
                                .filter(end -> !end.isAfter(now))
                                .isPresent());
    }

    private Optional<Instant> minRuntimeEnd(Charge charge) {
        Duration minRuntime = leaf(charge.queue()).minRuntime();
        return charge.startedAt()
                .filter(_ -> charge.reclaimable() && !minRuntime.isZero())
                .map(start -> start.plus(minRuntime));
    }

    private void count(Charge charge, int sign) {
        version++;
        for (QueueNode queue : leaf(charge.queue()).path()) {
            queue.accounts().forEach(account -> account.add(charge, sign));
        }
        minRuntimeEnd(charge)
                .ifPresent(
                        end -> minRuntimeEnds.merge(end, sign, (one, other) -> one + other == 0 ? null : one + other));
    }

    private void addChildren(
            QueueNode parent, Optional<String> name, Map<Optional<String>, List<QueueConfig>> byParent) {
        for (QueueConfig config : byParent.getOrDefault(name, List.of())) {
            QueueNode child = new QueueNode(config, parent);
            byName.put(config.name(), child);
            addChildren(child, Optional.of(config.name()), byParent);
        }
        parent.total()
                .raiseGuaranteeTo(parent.children().stream()
                        .mapToLong(child -> child.total().guarantee())
                        .sum());
    }
}
