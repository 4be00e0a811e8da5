package dev.berth.agent.gpu;

import java.util.Optional;
import java.util.OptionalLong;

/** The cards' sensors and settings, by UUID. Any call may hang, and calls come from several threads at once. */
public interface PowerDriver {
    /** Empty if the card does not answer. */
    Optional<CardRange> range(String uuid);

    CardSample sample(String uuid);

    /** Empty if the GPU does not answer. */
    Optional<ClockReading> clock(String uuid, Knob clock);

    /** The value in force. Empty for a clock, whose lock cannot be read. */
    OptionalLong get(String uuid, Knob knob) throws SettingRefused;

    /** An empty value unlocks a clock. */
    void set(String uuid, Knob knob, OptionalLong value) throws SettingRefused;

    /** Its PCI address as sysfs spells it, such as {@code 0000:3b:00.0}. Empty if the card does not answer. */
    Optional<String> busId(String uuid);
}
