package dev.berth.cli.queue;

import static java.util.Objects.requireNonNull;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.WorkloadState;
import dev.berth.cli.model.Workload;
import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The answer to {@code why}.
 *
 * @param displacedBy why it last had to step aside, while that is remembered
 */
record Why(
        String namespace,
        String name,
        WorkloadState state,
        String reason,
        String message,
        int priority,
        @Nullable String vram,
        @Nullable Place queue,
        int preemptions,
        @Nullable String displacedBy,
        List<NearCard> nearestCards) {
    private static final int AHEAD_LISTED = 5;

    /**
     * A place in the queue.
     *
     * @param of absent for a user who cannot see the whole queue
     * @param among always "cluster"
     * @param ahead the first few of those ahead that the user can see
     */
    record Place(int place, @Nullable Integer of, String among, List<String> ahead) {
        static Optional<Place> find(Workload workload, List<Waiting> queue, boolean wholeCluster) {
            List<Waiting> placed =
                    queue.stream().filter(each -> each.place() != null).toList();
            List<String> names = placed.stream()
                    .map(each -> each.namespace() + "/" + each.name())
                    .toList();
            return Optional.of(names.indexOf(workload.qualifiedName()))
                    .filter(index -> index >= 0)
                    .map(index -> new Place(
                            requireNonNull(placed.get(index).place()),
                            wholeCluster ? names.size() : null,
                            "cluster",
                            names.subList(0, Math.min(index, AHEAD_LISTED))));
        }

        String words() {
            int unlisted = place - 1 - ahead.size();
            return "place " + place + (of == null ? "" : " of " + of) + " in the " + among
                    + (ahead.isEmpty() ? "" : ", behind " + String.join(", ", ahead))
                    + (unlisted > 0 && !ahead.isEmpty() ? " and " + unlisted + " more" : "");
        }
    }

    static Why of(Workload workload, Optional<Place> place, List<NearCard> cards) {
        Optional<String> displaced = Optional.ofNullable(workload.status().displaced())
                .filter(_ -> workload.state() != WorkloadState.Running)
                .map(GpuWorkloadStatus.Displaced::detail)
                .or(() -> Optional.ofNullable(workload.status().lastPreemption()));

        return new Why(
                workload.namespace(),
                workload.name(),
                workload.state(),
                workload.reason(),
                workload.message(),
                workload.priority(),
                workload.status().vram(),
                place.orElse(null),
                workload.status().preemptions(),
                displaced.orElse(null),
                cards);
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
                .row(Line.of("Why:"), Line.of(displacedBy == null ? message : message.replace(displacedBy + " ", "")));
        if (queue != null) {
            facts.row(Line.of("Queue:"), Line.of(queue.words()));
        }
        if (displacedBy != null || preemptions > 0) {
            facts.row(
                    Line.of("Stepped aside:"),
                    Line.of((displacedBy == null ? "" : displacedBy + " ")
                            + (preemptions == 0 ? "" : Figures.count(preemptions, "preemption") + " so far.")));
        }
        List<Line> lines = new ArrayList<>(facts.lines());
        if (!nearestCards.isEmpty()) {
            lines.add(Line.of("Nearest cards:"));
        }
        for (NearCard card : nearestCards) {
            lines.add(Line.of("  GPU " + card.index() + " of " + card.node(), Colour.BOLD)
                    .plus(" (" + card.model() + ") " + card.detail()));
            if (card.obstacle() == NearCard.Obstacle.Occupied) {
                Table holders = new Table();
                card.holders()
                        .forEach(holder -> holders.row(
                                Line.of("    " + holder.pod()),
                                Line.of(Figures.memory(holder.bookedMiB())),
                                Line.of(standing(holder))));
                lines.addAll(holders.lines());
            }
        }
        return lines;
    }

    private String standing(NearCard.Holder holder) {
        Integer theirs = holder.priority();
        return theirs == null ? "" : "priority " + theirs + (theirs >= priority ? ", too high to preempt" : "");
    }

    private Colour colour() {
        return switch (state) {
            case Running, Succeeded -> Colour.GREEN;
            case Failed, Rejected -> Colour.RED;
            default -> Colour.YELLOW;
        };
    }
}
