package dev.berth.operator.usage;

import dev.berth.api.ClusterGpuUsageSpec;
import dev.berth.api.GpuNodeHistorySpec.Batch;
import dev.berth.usage.UsageKey;
import dev.berth.usage.UsageTable;
import java.time.LocalDate;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Keeps each day's record, and the namespaces' copies of it, complete and small. */
final class DailyRecords {
    /** An open day has room for about 10,000 workloads, so that they are compared by what they used in the whole day. */
    static final int OPEN_LENGTH = 1024 * 1024;

    static final int CLOSED_LENGTH = 96 * 1024;
    static final int COPY_LENGTH = 32 * 1024;
    private static final int WHOLE_MONTHS_KEPT = 13;

    private final UsageStore store;

    DailyRecords(UsageStore store) {
        this.store = store;
    }

    /** Adds those of the nodes' batches that the record does not include yet. It can be repeated after any failure. */
    void add(LocalDate day, Map<String, List<Batch>> batchesByNode) {
        Optional<UsageStore.Stored<ClusterGpuUsageSpec>> stored = store.day(day);
        ClusterGpuUsageSpec before =
                stored.map(UsageStore.Stored::spec).orElseGet(() -> new ClusterGpuUsageSpec("", Map.of()));
        UsageTable table = UsageTable.parse(before.rows());
        Map<String, Long> included = new TreeMap<>(before.included());
        Set<String> namespaces = new HashSet<>();
        batchesByNode.forEach((node, batches) -> {
            for (Batch batch : batches) {
                UsageTable rows = UsageTable.parse(batch.rows());
                rows.rows().keySet().forEach(key -> namespaces.add(key.namespace()));
                if (batch.sequence() > before.included().getOrDefault(node, 0L)) {
                    table.addAll(rows);
                    included.merge(node, batch.sequence(), Math::max);
                }
            }
        });
        UsageTable limited = table.limitedTo(OPEN_LENGTH);
        store.putDay(day, stored, new ClusterGpuUsageSpec(limited.text(), included), true);
        Map<String, UsageTable> copies = limited.byNamespace();
        copies.keySet().retainAll(namespaces);
        copy(day, copies);
    }

    /** Merges the smallest workloads of the days that have passed. */
    void closeBefore(LocalDate today) {
        for (LocalDate day : store.openDaysBefore(today)) {
            store.day(day).ifPresent(stored -> {
                UsageTable table = UsageTable.parse(stored.spec().rows()).withWorkloadsMerged(CLOSED_LENGTH);
                // The day stays open until its copies are small too.
                copy(day, table.byNamespace());
                store.putDay(
                        day,
                        Optional.of(stored),
                        new ClusterGpuUsageSpec(table.text(), stored.spec().included()),
                        false);
            });
        }
    }

    void deleteExpired(LocalDate today) {
        store.deleteBefore(today.withDayOfMonth(1).minusMonths(WHOLE_MONTHS_KEPT));
    }

    private void copy(LocalDate day, Map<String, UsageTable> byNamespace) {
        byNamespace.forEach((namespace, own) -> {
            if (!namespace.isEmpty() && !namespace.equals(UsageKey.OTHERS)) {
                store.putCopy(
                        namespace, day, own.withWorkloadsMerged(COPY_LENGTH).text());
            }
        });
    }
}
