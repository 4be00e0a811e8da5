package dev.berth.cli.queue;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.WorkloadState;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A workload in the queue.
 *
 * @param queue the GpuQueue of its namespace, if there is one
 * @param place within its queue, counted from 1; absent for one that is Rejected, which holds up nobody, and while it is unknown
 */
record QueueEntry(
        @Nullable Integer place,
        @Nullable String queue,
        String namespace,
        String name,
        WorkloadState state,
        int priority,
        @Nullable String vram,
        String queuedAt,
        String reason,
        String message) {
    /** By queue, and then by the places that the operator has published. Those without one follow by name, with the Rejected last. */
    static final Comparator<WorkloadView> IN_ORDER = Comparator.comparing(
                    (WorkloadView each) -> each.status().queue(), Comparator.nullsLast(Comparator.naturalOrder()))
            .thenComparing(each -> each.status().queuePosition(), Comparator.nullsLast(Comparator.naturalOrder()))
            .thenComparing(each -> each.state() == WorkloadState.Rejected)
            .thenComparing(WorkloadView::qualifiedName);

    static List<QueueEntry> inOrder(List<WorkloadView> workloads) {
        return workloads.stream()
                .filter(QueueEntry::waits)
                .sorted(IN_ORDER)
                .map(workload -> new QueueEntry(
                        workload.status().queuePosition(),
                        workload.status().queue(),
                        workload.namespace(),
                        workload.name(),
                        workload.state(),
                        workload.priority(),
                        workload.status().vram(),
                        requireNonNullElse(
                                workload.status().queuedAt(),
                                workload.queuedAt().toString()),
                        workload.reason(),
                        workload.message()))
                .toList();
    }

    static boolean waits(WorkloadView workload) {
        return workload.state() == WorkloadState.Queued
                || workload.state() == WorkloadState.Rejected
                || workload.awaitsThaw();
    }

    /** The column QUEUE is there only if some workload is in a GpuQueue. */
    static List<Line> table(List<QueueEntry> queue, Instant now) {
        int skipped = queue.stream().anyMatch(each -> each.queue() != null) ? 0 : 1;
        Table table = new Table(Stream.of("QUEUE", "PLACE", "NAMESPACE", "NAME", "PRIORITY", "VRAM", "AGE", "REASON")
                .skip(skipped)
                .toArray(String[]::new));
        queue.forEach(each -> table.row(Stream.of(
                        Line.orDash(each.queue()),
                        Line.orDash(each.place()),
                        Line.of(each.namespace()),
                        Line.of(each.name()),
                        Line.orDash(each.priority()),
                        Line.orDash(each.vram()),
                        Line.of(Figures.elapsed(Instant.parse(each.queuedAt()), now)),
                        each.state() == WorkloadState.Rejected
                                ? Line.of("Rejected: " + each.reason(), Colour.RED)
                                : Line.of(each.reason()))
                .skip(skipped)
                .toArray(Line[]::new)));
        return queue.isEmpty() ? List.of() : table.lines();
    }
}
