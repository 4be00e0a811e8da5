package dev.berth.agent.gpu;

import java.util.Map;
import java.util.Optional;

/**
 * What power control reads from one GPU.
 *
 * @param busId the PCI address as sysfs spells it, such as {@code 0000:3b:00.0}
 * @param clocks the clocks that can be locked, if they were asked for
 */
public record SensorReading(
        SettingRange range, Optional<String> busId, SensorSample sample, Map<GpuSetting, ClockReading> clocks) {}
