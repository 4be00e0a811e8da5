package dev.berth.cli.gpu;

import dev.berth.api.GpuStatus;
import dev.berth.cli.model.Machine;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import org.jspecify.annotations.Nullable;

/** How a GPU stands after an order. */
record CardReport(
        String node,
        int index,
        String uuid,
        boolean available,
        @Nullable String reason,
        int pods) {
    static CardReport of(Machine machine, GpuStatus card) {
        return new CardReport(
                machine.name(),
                card.index(),
                card.uuid(),
                card.available(),
                card.reason(),
                machine.tenants(card).size());
    }

    Line line() {
        return Line.of("GPU " + index + " of " + node + (available ? " takes grants" : " takes no new grants")
                + (reason == null ? "" : ": " + reason) + "."
                + (available || pods == 0 ? "" : " It still has " + Figures.count(pods, "pod") + "."));
    }
}
