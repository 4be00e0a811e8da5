package dev.berth.cli.gpu;

import dev.berth.api.GpuStatus;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import org.jspecify.annotations.Nullable;

/** The state of a GPU after a command has changed it. */
record GpuReport(
        String node,
        int index,
        String uuid,
        boolean available,
        @Nullable String reason,
        int pods) {
    static GpuReport of(GpuNodeView node, GpuStatus gpu) {
        return new GpuReport(
                node.name(),
                gpu.index(),
                gpu.uuid(),
                gpu.available(),
                gpu.reason(),
                node.grantsOn(gpu).size());
    }

    Line line() {
        return Line.of("GPU " + index + " of " + node + (available ? " takes grants" : " takes no new grants")
                + (reason == null ? "" : ": " + reason) + "."
                + (available || pods == 0 ? "" : " It still has " + Figures.count(pods, "pod") + "."));
    }
}
