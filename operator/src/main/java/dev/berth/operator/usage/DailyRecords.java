package dev.berth.operator.usage;

import dev.berth.api.ClusterGpuUsageSpec;
import dev.berth.api.GpuNodeHistorySpec.Batch;
import dev.berth.usage.UsageKey;
import dev.berth.usage.UsageTable;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps each day's record, and the namespaces' copies of it, complete and small. */
final class DailyRecords {
    /** An open day has room for about 8,000 workloads, so that they are compared by what they used in the whole day. */
    static final int OPEN_LENGTH = 1024 * 1024;

    static final int CLOSED_LENGTH = 96 * 1024;
    static final int COPY_LENGTH = 32 * 1024;
    private static final int WHOLE_MONTHS_KEPT = 13;

    /** A day that has passed stays open for so long while a namespace's copy of it cannot be written. */
    private static final int DAYS_TO_RETRY = 7;

    private static final Logger LOG = LoggerFactory.getLogger(DailyRecords.class);

    private final UsageStore store;

    /** For each open day, the rows that each namespace's copy is known to hold. */
    private final Map<LocalDate, Map<String, String>> copied = new HashMap<>();

    DailyRecords(UsageStore store) {
        this.store = store;
    }

    /** Adds those of the nodes' batches that the record does not include yet. It can be repeated after any failure. */
    void add(LocalDate day, Map<String, List<Batch>> batchesByNode) {
        Optional<UsageStore.Stored<ClusterGpuUsageSpec>> stored = store.day(day);
        ClusterGpuUsageSpec before = stored.map(UsageStore.Stored::spec).orElse(ClusterGpuUsageSpec.NONE);
        UsageTable table = UsageTable.parse(before.rows());
        Map<String, Long> included = new TreeMap<>(before.included());
        batchesByNode.forEach((node, batches) -> {
            for (Batch batch : batches) {
                if (batch.sequence() > before.included().getOrDefault(node, 0L)) {
                    table.addAll(UsageTable.parse(batch.rows()));
                    included.merge(node, batch.sequence(), Math::max);
                }
            }
        });
        UsageTable limited = table.limitedTo(OPEN_LENGTH);
        store.putDay(day, stored, new ClusterGpuUsageSpec(limited.text(), included, before.trial()), true);
        copy(day, limited);
    }

    /** Merges the smallest workloads of the days that have passed. Returns whether all of those days are closed now. */
    boolean closeBefore(LocalDate today) {
        boolean allClosed = true;
        for (LocalDate day : store.openDaysBefore(today)) {
            allClosed &= store.day(day).map(stored -> close(day, stored, today)).orElse(true);
        }
        return allClosed;
    }

    void deleteExpired(LocalDate today) {
        store.deleteBefore(today.withDayOfMonth(1).minusMonths(WHOLE_MONTHS_KEPT));
    }

    private boolean close(LocalDate day, UsageStore.Stored<ClusterGpuUsageSpec> stored, LocalDate today) {
        UsageTable table = UsageTable.parse(stored.spec().rows()).withWorkloadsMerged(CLOSED_LENGTH);
        if (!copy(day, table) && day.plusDays(DAYS_TO_RETRY).isAfter(today)) {
            return false;
        }
        store.putDay(
                day,
                Optional.of(stored),
                new ClusterGpuUsageSpec(
                        table.text(), stored.spec().included(), stored.spec().trial()),
                false);
        copied.remove(day);
        return true;
    }

    /** Returns whether every copy is up to date. One namespace's broken webhook must not hold up anything else. */
    private boolean copy(LocalDate day, UsageTable table) {
        Map<String, UsageTable> byNamespace = table.byNamespace();
        byNamespace.keySet().removeAll(Set.of("", UsageKey.OTHERS));
        Map<String, String> known = copied.computeIfAbsent(day, _ -> new HashMap<>());
        byNamespace.forEach((namespace, own) -> {
            String rows = own.withWorkloadsMerged(COPY_LENGTH).text();
            try {
                if (!rows.equals(known.remove(namespace))) {
                    store.putCopy(namespace, day, rows);
                }
                known.put(namespace, rows);
            } catch (RuntimeException e) {
                LOG.warn(
                        "Cannot copy the usage of {} to the namespace {}, and will try again: {}",
                        day,
                        namespace,
                        e.toString());
            }
        });
        return known.keySet().containsAll(byNamespace.keySet());
    }
}
