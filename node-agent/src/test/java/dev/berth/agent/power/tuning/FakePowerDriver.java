package dev.berth.agent.power.tuning;

import dev.berth.agent.gpu.GpuSetting;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.gpu.SensorReading;
import dev.berth.agent.gpu.SettingRefusedException;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** Idle GPUs whose settings can be read back, refused, or made to hang. */
final class FakePowerDriver implements PowerDriver {
    static final long FOUND_MILLIWATTS = 250_000;

    final Map<String, Long> settings = new ConcurrentHashMap<>(Map.of(
            "a PowerLimit",
            FOUND_MILLIWATTS,
            "b PowerLimit",
            FOUND_MILLIWATTS,
            "a PersistenceMode",
            0L,
            "b PersistenceMode",
            0L));
    final Map<String, Long> asFound = Map.copyOf(settings);
    final Map<GpuSetting, SettingRefusedException> refusals = new ConcurrentHashMap<>();
    final AtomicInteger setterCalls = new AtomicInteger();
    volatile Consumer<String> beforeSetting = _ -> {};

    @Override
    public Map<String, SensorReading> readSensors(Set<String> uuids, Set<String> withClocks) {
        throw new UnsupportedOperationException("Tuning reads no sensor.");
    }

    @Override
    public OptionalLong get(String uuid, GpuSetting setting) {
        return asFound.containsKey(uuid + " " + setting)
                ? OptionalLong.of(settings.get(uuid + " " + setting))
                : OptionalLong.empty();
    }

    @Override
    public void set(String uuid, GpuSetting setting, OptionalLong value) throws SettingRefusedException {
        setterCalls.incrementAndGet();
        beforeSetting.accept(uuid);
        if (refusals.containsKey(setting)) {
            throw refusals.get(setting);
        }
        settings.compute(uuid + " " + setting, (_, _) -> value.isPresent() ? value.getAsLong() : null);
    }

    @Override
    public void execute(String uuid, Runnable task) {
        Thread.ofPlatform().start(task);
    }
}
