package dev.berth.cli.usage;

import dev.berth.api.ClusterGpuUsageSpec;
import dev.berth.api.SharingEstimate;
import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

/** What the pods on the nodes that Berth only watches held at their busiest, and what they would have needed if shared. */
record TrialReport(String from, String to, List<SharingEstimate> rows, SharingEstimate total) {
    static TrialReport of(DateRange range, Collection<ClusterGpuUsageSpec> days) {
        List<SharingEstimate> rows = SharingEstimate.highest(days.stream().flatMap(day -> day.trial().stream()));
        SharingEstimate total = rows.stream()
                .reduce(
                        new SharingEstimate("Total", 0, 0, 0, 0),
                        (sum, row) -> new SharingEstimate(
                                sum.model(),
                                sum.pods() + row.pods(),
                                sum.heldGpus() + row.heldGpus(),
                                sum.sharedGpus() + row.sharedGpus(),
                                sum.busyGpus() + row.busyGpus()));
        return new TrialReport(range.from().toString(), range.to().toString(), rows, total);
    }

    private String days() {
        return (from.equals(to) ? "On " + from : "From " + from + " to " + to) + " (UTC)";
    }

    List<Line> lines() {
        if (rows.isEmpty()) {
            return List.of(Line.of(days() + ", no pod held a GPU on a node that Berth only watches."));
        }
        Table table = new Table("MODEL", "PODS", "GPUS HELD", "GPUS IF SHARED", "GPUS BUSY");
        Stream.concat(rows.stream(), Stream.of(total))
                .forEach(row -> table.row(
                        Line.of(row.model()),
                        Line.orDash(row.pods()),
                        Line.orDash(row.heldGpus()),
                        Line.orDash(row.sharedGpus()),
                        Line.orDash(row.busyGpus())));
        List<Line> lines = new ArrayList<>(table.lines());
        lines.add(Line.EMPTY);
        lines.add(Line.of(days() + ", the pods held up to " + Figures.count(total.heldGpus(), "GPU")
                + ". If shared, their memory would have fitted on " + total.sharedGpus() + "."));
        if (rows.stream().anyMatch(row -> row.busyGpus() > row.sharedGpus())) {
            lines.add(Line.of(
                    "At times they kept more GPUs busy than that, so on so few they would have run more slowly.",
                    Colour.YELLOW));
        }
        return lines;
    }
}
