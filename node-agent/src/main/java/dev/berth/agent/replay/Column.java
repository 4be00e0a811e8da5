package dev.berth.agent.replay;

import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** What is read from a log, under each name that nvidia-smi has for it, the best first. */
enum Column {
    TIME("", "timestamp"),
    INDEX("", "index"),
    IDENTITY("", "uuid", "gpu.uuid", "pci.bus.id", "gpu.bus.id", "serial", "gpu.serial"),
    NAME("", "name", "gpu.name"),
    UTILIZATION("%", "utilization.gpu"),
    POWER("W", "power.draw", "power.draw.average", "power.draw.instant"),
    INSTANT_POWER("W", "power.draw.instant"),
    CLOCK("MHz", "clocks.current.sm", "clocks.sm", "clocks.current.graphics", "clocks.gr");

    private static final Pattern UNIT = Pattern.compile("\\s*[\\[(].*");

    final String unit;

    @SuppressWarnings("ImmutableEnumChecker") // List.of
    private final List<String> names;

    Column(String unit, String... names) {
        this.unit = unit;
        this.names = List.of(names);
    }

    /** The positions of this column's fields in a header. */
    List<Integer> in(List<String> header) {
        List<String> plain = header.stream()
                .map(cell -> UNIT.matcher(cell)
                        .replaceFirst("")
                        .toLowerCase(Locale.ROOT)
                        .replaceAll("[ _]+", "."))
                .toList();
        return names.stream().map(plain::indexOf).filter(at -> at >= 0).toList();
    }
}
