package dev.berth.cli.queue;

import static java.util.Objects.requireNonNull;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.WorkloadState;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The answer to {@code why}.
 *
 * @param displacedBy why it was last evicted, while that is remembered
 * @param nearestCards the GPU that the status names as the nearest, if it names one
 * @param shares the GpuQueue of a waiting workload and then its ancestors; absent if the user sees none
 */
record Explanation(
        String namespace,
        String name,
        WorkloadState state,
        String reason,
        String message,
        int priority,
        @Nullable String vram,
        @Nullable Long peakVramMiB,
        @Nullable String suggestedVram,
        @Nullable Place queue,
        int preemptions,
        @Nullable String displacedBy,
        List<NearestGpuReport> nearestCards,
        @Nullable List<QueueShare> shares) {
    private static final int AHEAD_LISTED = 5;

    /**
     * A place in the queue.
     *
     * @param of absent for a user who cannot see the whole queue
     * @param among "queue" if there are GpuQueues, else "cluster"
     * @param name the GpuQueue; absent for the namespaces that are in none
     * @param ahead the first few of those ahead that the user can see
     */
    record Place(
            int place,
            @Nullable Integer of,
            String among,
            @Nullable String name,
            List<String> ahead) {
        static Optional<Place> find(
                WorkloadView workload, List<QueueEntry> queue, boolean wholeCluster, boolean hasGpuQueues) {
            String name = workload.status().queue();
            boolean divided = hasGpuQueues || queue.stream().anyMatch(each -> each.queue() != null);
            List<QueueEntry> placed = queue.stream()
                    .filter(each -> each.place() != null && Objects.equals(each.queue(), name))
                    .toList();
            List<String> names = placed.stream()
                    .map(each -> each.namespace() + "/" + each.name())
                    .toList();
            return Optional.of(names.indexOf(workload.qualifiedName()))
                    .filter(index -> index >= 0)
                    .map(index -> new Place(
                            requireNonNull(placed.get(index).place()),
                            wholeCluster
                                    ? Math.max(
                                            names.size(),
                                            requireNonNull(placed.getLast().place()))
                                    : null,
                            divided ? "queue" : "cluster",
                            name,
                            names.subList(0, Math.min(index, AHEAD_LISTED))));
        }

        String describe() {
            int unlisted = place - 1 - ahead.size();
            String unnamed = among.equals("cluster") ? "cluster" : "namespaces that have no GpuQueue";
            return "place " + place + (of == null ? "" : " of " + of) + " in the "
                    + (name == null ? unnamed : "GpuQueue " + name)
                    + (ahead.isEmpty() ? "" : ", behind " + String.join(", ", ahead))
                    + (unlisted > 0 && !ahead.isEmpty() ? " and " + unlisted + " more" : "");
        }
    }

    static Explanation of(
            WorkloadView workload, Optional<Place> place, Optional<NearestGpuReport> nearest, List<QueueShare> shares) {
        Optional<String> displaced = Optional.ofNullable(workload.status().displaced())
                .filter(_ -> workload.state() != WorkloadState.Running)
                .map(GpuWorkloadStatus.Eviction::detail)
                .or(() -> Optional.ofNullable(workload.status().lastPreemption()));

        return new Explanation(
                workload.namespace(),
                workload.name(),
                workload.state(),
                workload.reason(),
                workload.message(),
                workload.priority(),
                workload.status().vram(),
                workload.status().peakVramMiB(),
                workload.status().suggestedVram(),
                place.orElse(null),
                workload.status().preemptions(),
                displaced.orElse(null),
                nearest.stream().toList(),
                shares.isEmpty() ? null : shares);
    }

    List<Line> lines() {
        Table facts = new Table()
                .row(
                        Line.of("Workload:"),
                        Line.of(namespace + "/" + name + " (" + (vram == null ? "" : vram + ", ") + "priority "
                                + priority + ")"))
                .row(
                        Line.of("State:"),
                        Line.of(state.name(), colour()).plus(reason.equals(state.name()) ? "" : " (" + reason + ")"))
                .row(Line.of("Why:"), Line.of(message));
        if (queue != null) {
            facts.row(Line.of("Queue:"), Line.of(queue.describe()));
        }
        if (shares != null) {
            shares.forEach(share ->
                    facts.row(Line.of(share.equals(shares.getFirst()) ? "Share:" : ""), Line.of(share.describe())));
        }
        if (peakVramMiB != null && suggestedVram != null) {
            facts.row(
                    Line.of("Memory:"),
                    Line.of("Its peak on one GPU is " + Figures.memory(peakVramMiB) + ". The suggested request is "
                            + suggestedVram + "."));
        }
        if (preemptions > 0) {
            facts.row(Line.of("Preemptions:"), Line.of(preemptions + " so far."));
        }
        // A queued workload's message already tells of its last eviction.
        if (displacedBy != null && state != WorkloadState.Queued) {
            facts.row(Line.of("Last eviction:"), Line.of(displacedBy));
        }
        List<Line> lines = new ArrayList<>(facts.lines());
        nearestCards.forEach(gpu -> lines.addAll(gpu.lines()));
        return lines;
    }

    private Colour colour() {
        return switch (state) {
            case Running, Succeeded -> Colour.GREEN;
            case Failed, Rejected -> Colour.RED;
            default -> Colour.YELLOW;
        };
    }
}
