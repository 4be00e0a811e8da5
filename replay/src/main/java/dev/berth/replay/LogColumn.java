package dev.berth.replay;

import java.util.List;

/**
 * The figures that are read from a log. Each has the names that nvidia-smi uses for it, with the preferred one first.
 */
enum LogColumn {
    TIME("", "timestamp"),
    INDEX("", "index"),
    IDENTITY("", "uuid", "gpu_uuid", "pci_bus_id", "gpu_bus_id", "serial", "gpu_serial"),
    NAME("", "name", "gpu_name"),
    UTILIZATION("%", "utilization_gpu"),
    POWER("W", "power_draw", "power_draw_average", "power_draw_instant"),
    INSTANT_POWER("W", "power_draw_instant"),
    CLOCK("MHz", "clocks_current_sm", "clocks_sm", "clocks_current_graphics", "clocks_gr"),
    DEFAULT_POWER_LIMIT("W", "power_default_limit"),
    POWER_LIMIT("W", "power_limit", "enforced_power_limit", "power_max_limit"),
    TOP_CLOCK("MHz", "clocks_max_sm", "clocks_max_graphics", "clocks_max_gr");

    private static final int LARGEST = 9999;

    final String unit;

    @SuppressWarnings("ImmutableEnumChecker") // List.of
    final List<String> names;

    LogColumn(String unit, String... names) {
        this.unit = unit;
        this.names = List.of(names);
    }

    /** No clock runs under 10 MHz, so a clock of 1,410 has a thousands separator. */
    boolean allows(double value) {
        return switch (this) {
            case UTILIZATION -> value <= 100;
            case CLOCK, TOP_CLOCK -> value == 0 || (value >= 10 && value <= LARGEST);
            case INDEX -> value == Math.rint(value) && value <= LARGEST;
            default -> value <= LARGEST;
        };
    }

    String expected() {
        return "a number from 0 to %s %s"
                .formatted(this == UTILIZATION ? 100 : LARGEST, unit)
                .strip();
    }
}
