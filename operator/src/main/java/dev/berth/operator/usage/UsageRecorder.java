package dev.berth.operator.usage;

import dev.berth.api.GpuCordons;
import dev.berth.api.GpuNodeHistory;
import dev.berth.api.GpuNodeHistorySpec;
import dev.berth.api.GpuNodeHistorySpec.Batch;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.usage.UsageStore.Stored;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns the GpuNodes' changes into stored usage. In each round it stores every node's history, and then adds their
 * batches to the days' records. It is used from one thread only.
 */
public final class UsageRecorder {
    static final int MOST_REMOVED = 200;
    static final int MOST_REMOVED_WITH_CORDONS = 1000;

    private static final Logger LOG = LoggerFactory.getLogger(UsageRecorder.class);

    /** A round takes one write for each node and each namespace, so its interval grows with them to keep the cost even. */
    private static final Duration INTERVAL_PER_WRITE = Duration.ofSeconds(3);

    private static final Duration SHORTEST_INTERVAL = Duration.ofSeconds(90);
    private static final Duration LONGEST_INTERVAL = Duration.ofMinutes(30);
    /** A pod's start or end is stored within this fraction of the interval. */
    private static final int GRANT_SAVES_PER_ROUND = 15;

    private static final int SAVES_PER_STEP = 20;
    private static final Duration RETRY = Duration.ofSeconds(5);

    private final UsageStore store;
    private final UsageAttribution attribution;
    private final DailyRecords days;
    private final Map<String, NodeHistory> nodes = new HashMap<>();
    private Duration interval = SHORTEST_INTERVAL;
    private Instant roundAt;
    private boolean inRound;
    private LocalDate expiredOn = LocalDate.MIN;

    private UsageRecorder(UsageStore store, UsageAttribution attribution, Instant now) {
        this.store = store;
        this.attribution = attribution;
        days = new DailyRecords(store);
        roundAt = now;
    }

    /** Goes on from what is stored. It must then be told of every GpuNode before the first step. */
    public static UsageRecorder load(UsageStore store, UsageAttribution attribution, Instant now) {
        UsageRecorder recorder = new UsageRecorder(store, attribution, now);
        List<Stored<GpuNodeHistorySpec>> histories = store.histories();
        for (Stored<GpuNodeHistorySpec> history : histories) {
            if (!history.name().equals(GpuNodeHistory.REMOVED_NODES)) {
                recorder.nodes.put(
                        history.name(), new NodeHistory(history.name(), Optional.of(history), store, attribution));
            }
        }
        histories.stream().filter(each -> each.spec().mergedUid() != null).forEach(recorder::deleteMerged);
        recorder.adjustInterval(0);
        return recorder;
    }

    public void onChange(GpuNodeRecord node, Instant at) {
        nodes.computeIfAbsent(node.name(), name -> new NodeHistory(name, Optional.empty(), store, attribution))
                .onChange(node, at, interval.dividedBy(GRANT_SAVES_PER_ROUND));
    }

    public void onRemoval(String node, Instant at) {
        Optional.ofNullable(nodes.get(node)).ifPresent(history -> history.onRemoval(at));
    }

    /** Does some of the writes that are due. Call it about once a second. */
    public void step(Instant now) {
        if (!inRound && (!roundAt.isAfter(now) || roundAt.isAfter(now.plus(LONGEST_INTERVAL)))) {
            inRound = true;
            roundAt = now;
            nodes.values().forEach(node -> node.saveBy(now));
        }
        nodes.values().stream()
                .filter(node -> !node.saveAt().isAfter(now))
                .sorted(Comparator.comparing(NodeHistory::saveAt))
                .limit(SAVES_PER_STEP)
                .toList()
                .forEach(node -> attempt("store a node's history", () -> node.save(now, now.plus(RETRY))));
        if (inRound && nodes.values().stream().allMatch(node -> node.saveAt().isAfter(roundAt))) {
            inRound = false;
            finishRound(now);
            roundAt = now.plus(interval);
        }
    }

    /** Stores the histories that wait for a write, so that the next leader knows of every pod. */
    public void savePending(Instant now) {
        nodes.values().stream()
                .filter(node -> node.saveAt().isBefore(Instant.MAX))
                .forEach(node -> attempt("store a node's history", () -> node.save(now, now.plus(RETRY))));
    }

    /** Stores everything up to now, and throws if it cannot. */
    public void flush(Instant now) {
        nodes.values().forEach(node -> node.save(now, now));
        batchesByDay().forEach(this::record);
    }

    private void finishRound(Instant now) {
        LocalDate today = LocalDate.ofInstant(now, ZoneOffset.UTC);
        Map<LocalDate, Map<String, List<Batch>>> batches = batchesByDay();
        batches.forEach((day, byNode) -> attempt("record the usage of " + day, () -> record(day, byNode)));
        if (!today.equals(expiredOn) || batches.keySet().stream().anyMatch(today::isAfter)) {
            expiredOn = LocalDate.MIN;
            attempt("close the days that have passed", () -> {
                days.deleteExpired(today);
                expiredOn = days.closeBefore(today) ? today : LocalDate.MIN;
            });
        }
        attempt("merge the histories of removed nodes", this::mergeRemoved);
        adjustInterval(nodes.values().stream()
                .flatMap(node -> node.meter().namespaces())
                .distinct()
                .count());
    }

    private Map<LocalDate, Map<String, List<Batch>>> batchesByDay() {
        Map<LocalDate, Map<String, List<Batch>>> batches = new TreeMap<>();
        nodes.forEach((name, node) -> node.meter()
                .batches()
                .forEach(batch -> batches.computeIfAbsent(LocalDate.parse(batch.day()), _ -> new HashMap<>())
                        .computeIfAbsent(name, _ -> new ArrayList<>())
                        .add(batch)));
        return batches;
    }

    private void record(LocalDate day, Map<String, List<Batch>> byNode) {
        days.add(day, byNode);
        nodes.values().forEach(node -> node.meter().recorded(day));
    }

    /** An autoscaler goes through node names without end, so only the latest removed nodes keep a history of their own. */
    private void mergeRemoved() {
        List<Stored<GpuNodeHistorySpec>> latestFirst = nodes.values().stream()
                .filter(node -> node.settled().isPresent())
                .sorted(Comparator.comparing(
                                (NodeHistory node) -> node.meter().readAt().orElse(Instant.MIN))
                        .reversed())
                .flatMap(node -> node.settled().stream())
                .toList();
        latestFirst.stream()
                .filter(each -> each.spec().cordons().equals(GpuCordons.NONE))
                .skip(MOST_REMOVED)
                .forEach(this::merge);
        latestFirst.stream()
                .filter(each -> !each.spec().cordons().equals(GpuCordons.NONE))
                .skip(MOST_REMOVED_WITH_CORDONS)
                .forEach(this::merge);
    }

    /** The sum names the history that it took in last, so a failure between the two writes counts nothing twice. */
    private void merge(Stored<GpuNodeHistorySpec> removed) {
        Optional<Stored<GpuNodeHistorySpec>> sum = store.history(GpuNodeHistory.REMOVED_NODES);
        sum.ifPresent(this::deleteMerged);
        if (nodes.containsKey(removed.name())) {
            GpuNodeHistorySpec before = sum.map(Stored::spec).orElse(GpuNodeHistorySpec.NONE);
            deleteMerged(store.putHistory(
                    GpuNodeHistory.REMOVED_NODES,
                    sum,
                    new GpuNodeHistorySpec(
                            GpuCordons.NONE,
                            before.energy().plus(removed.spec().energy()),
                            null,
                            0,
                            List.of(),
                            removed.uid())));
        }
    }

    private void deleteMerged(Stored<GpuNodeHistorySpec> sum) {
        nodes.values().stream()
                .flatMap(node -> node.settled().stream())
                .filter(each -> each.uid().equals(sum.spec().mergedUid()))
                .findAny()
                .ifPresent(merged -> {
                    store.deleteHistory(merged);
                    nodes.remove(merged.name());
                });
    }

    private void adjustInterval(long namespaces) {
        interval = Duration.ofSeconds(Math.clamp(
                INTERVAL_PER_WRITE.toSeconds() * (nodes.size() + namespaces),
                SHORTEST_INTERVAL.toSeconds(),
                LONGEST_INTERVAL.toSeconds()));
    }

    private static void attempt(String what, Runnable write) {
        try {
            write.run();
        } catch (RuntimeException e) {
            LOG.warn("Cannot {}, and will try again: {}", what, e.toString());
        }
    }
}
