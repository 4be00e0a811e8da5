package dev.berth.agent.gpu;

import dev.berth.api.GpuLink;
import java.util.List;
import java.util.Map;

/**
 * One reading of all GPUs.
 *
 * @param ages for each GPU's UUID, how many calls ago its reading was started. A slow or busy GPU gives an earlier reading
 * @param links for each GPU's UUID, its link to each GPU by index. It is empty where all pairs are alike
 */
public record DriverReading(
        String driverVersion, List<GpuReading> gpus, Map<String, Integer> ages, Map<String, List<GpuLink>> links) {
    /** Makes a reading in which every GPU has answered just now. */
    public DriverReading(String driverVersion, List<GpuReading> gpus) {
        this(driverVersion, gpus, Map.of(), Map.of());
    }
}
