package dev.berth.cli.queue;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.WorkloadState;
import dev.berth.cli.model.Workload;
import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A workload in the queue.
 *
 * @param place in the whole cluster, counted from 1; absent for one that is Rejected, which holds up nobody, and while it is unknown
 */
record Waiting(
        @Nullable Integer place,
        String namespace,
        String name,
        WorkloadState state,
        int priority,
        @Nullable String vram,
        String queuedAt,
        String reason,
        String message) {
    /**
     * In the scheduler's order: priority, then age.
     *
     * @param podAges by pod UID, since a replacement pod inherits an age
     * @param wholeCluster these are all the cluster's workloads, so their places can be counted. Otherwise each status gives its own
     */
    static List<Waiting> inOrder(List<Workload> workloads, Map<String, Instant> podAges, boolean wholeCluster) {
        Function<Workload, Instant> age = workload ->
                podAges.getOrDefault(requireNonNullElse(workload.status().podUid(), ""), workload.queuedAt());
        List<Workload> sorted = workloads.stream()
                .filter(workload ->
                        workload.state() == WorkloadState.Queued || workload.state() == WorkloadState.Rejected)
                .sorted(Comparator.comparing((Workload workload) -> workload.state() == WorkloadState.Rejected)
                        .thenComparing(Workload::priority, Comparator.reverseOrder())
                        .thenComparing(age)
                        .thenComparing(
                                workload -> requireNonNullElse(workload.status().podUid(), workload.uid())))
                .toList();
        List<Waiting> queue = new ArrayList<>();
        for (Workload workload : sorted) {
            Integer counted = workload.state() == WorkloadState.Rejected ? null : queue.size() + 1;
            queue.add(new Waiting(
                    wholeCluster ? counted : workload.status().queuePosition(),
                    workload.namespace(),
                    workload.name(),
                    workload.state(),
                    workload.priority(),
                    workload.status().vram(),
                    age.apply(workload).toString(),
                    workload.reason(),
                    workload.message()));
        }
        return queue;
    }

    static List<Line> table(List<Waiting> queue, Instant now) {
        Table table = new Table("PLACE", "NAMESPACE", "NAME", "PRIORITY", "VRAM", "AGE", "REASON");
        queue.forEach(each -> table.row(
                Line.orDash(each.place()),
                Line.of(each.namespace()),
                Line.of(each.name()),
                Line.orDash(each.priority()),
                Line.orDash(each.vram()),
                Line.of(Figures.elapsed(Instant.parse(each.queuedAt()), now)),
                each.state() == WorkloadState.Rejected
                        ? Line.of("Rejected: " + each.reason(), Colour.RED)
                        : Line.of(each.reason())));
        return queue.isEmpty() ? List.of() : table.lines();
    }
}
