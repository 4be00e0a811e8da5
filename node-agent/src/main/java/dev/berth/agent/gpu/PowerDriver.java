package dev.berth.agent.gpu;

import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;

/** Reads the GPUs' sensors and changes their settings. A GPU is named by its UUID. */
public interface PowerDriver {
    /** Reads the sensors of these GPUs, and the clocks of those in {@code withClocks}. It does not wait for a slow GPU. */
    Map<String, SensorReading> readSensors(Set<String> uuids, Set<String> withClocks);

    /** Runs a task on the GPU's own thread. {@link #get} and {@link #set} can hang, so they belong in such a task. */
    void execute(String uuid, Runnable task);

    /** Returns the value in force. It is empty for a clock, whose lock cannot be read. */
    OptionalLong get(String uuid, GpuSetting setting) throws SettingRefusedException;

    /** Changes a setting. An empty value unlocks a clock. */
    void set(String uuid, GpuSetting setting, OptionalLong value) throws SettingRefusedException;
}
