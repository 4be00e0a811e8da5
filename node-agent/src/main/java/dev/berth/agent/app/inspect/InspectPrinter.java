package dev.berth.agent.app.inspect;

import dev.berth.request.Text;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Prints the GPUs as text. */
final class InspectPrinter {
    private InspectPrinter() {}

    static void print(List<InspectedGpu> gpus, PrintWriter out) {
        if (gpus.isEmpty()) {
            out.println("The driver lists no GPU.");
        }
        for (InspectedGpu gpu : gpus) {
            out.println(join(
                    "  ",
                    part("GPU %s", gpu.index()),
                    part("%s", gpu.model()),
                    part("%s", gpu.uuid()),
                    part("driver %s", gpu.driverVersion())));
            row(out, "left out", part("%s", gpu.reason()), part("%s", gpu.message()));
            row(
                    out,
                    "memory",
                    part("%s MiB used", gpu.usedMiB()),
                    part("%s MiB usable", gpu.usableMiB()),
                    part("%s MiB total", gpu.totalMiB()));
            row(out, "power", part("%.1f W", gpu.powerW()), part("limit %.0f W", gpu.powerLimitW()));
            row(
                    out,
                    "clocks",
                    part("graphics %s MHz", gpu.graphicsClockMHz()),
                    part("top %s MHz", gpu.maxGraphicsClockMHz()),
                    part("memory %s MHz", gpu.memoryClockMHz()));
            row(out, "busy", part("%s%%", gpu.utilizationPercent()));
            if (gpu.processes() != null) {
                gpu.processes()
                        .forEach(process -> row(
                                out,
                                "process",
                                part("PID %s", process.pid()),
                                process.name() == null ? "" : Text.quote(process.name()),
                                part("%s", process.kind()),
                                part("%s MiB", process.usedMiB()),
                                part("pod %s", process.podUid())));
            }
        }
    }

    private static void row(PrintWriter out, String label, String... parts) {
        String text = join(", ", parts);
        if (!text.isEmpty()) {
            out.println("  %-9s %s".formatted(label, text));
        }
    }

    private static String join(String separator, String... parts) {
        return Arrays.stream(parts).filter(part -> !part.isEmpty()).collect(Collectors.joining(separator));
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation is in a library that the agent does not ship.
    private static String part(String format, @Nullable Object value) {
        return value == null ? "" : String.format(Locale.ROOT, format, value);
    }
}
