package dev.berth.agent.tuning;

import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.gpu.CardSample;
import dev.berth.agent.gpu.ClockReading;
import dev.berth.agent.gpu.Knob;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.gpu.SettingRefused;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** Idle cards whose settings can be read back, refused, or made to hang. */
final class FakeCards implements PowerDriver {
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
    final Map<Knob, SettingRefused> refusals = new ConcurrentHashMap<>();
    final AtomicInteger setterCalls = new AtomicInteger();
    volatile Consumer<String> beforeSetting = _ -> {};

    @Override
    public Optional<CardRange> range(String uuid) {
        return Optional.of(new CardRange(
                OptionalInt.of(1500), List.of(500, 1000, 1500), List.of(), Optional.of(new CardRange.Watts(100, 300))));
    }

    @Override
    public CardSample sample(String uuid) {
        return new CardSample(
                OptionalInt.of(0),
                Optional.empty(),
                OptionalDouble.of(50),
                OptionalInt.empty(),
                OptionalLong.empty(),
                CardSample.Links.NONE);
    }

    @Override
    public Optional<ClockReading> clock(String uuid, Knob clock) {
        return Optional.empty();
    }

    @Override
    public OptionalLong get(String uuid, Knob knob) {
        return asFound.containsKey(uuid + " " + knob)
                ? OptionalLong.of(settings.get(uuid + " " + knob))
                : OptionalLong.empty();
    }

    @Override
    public void set(String uuid, Knob knob, OptionalLong value) throws SettingRefused {
        setterCalls.incrementAndGet();
        beforeSetting.accept(uuid);
        if (refusals.containsKey(knob)) {
            throw refusals.get(knob);
        }
        settings.compute(uuid + " " + knob, (_, _) -> value.isPresent() ? value.getAsLong() : null);
    }

    @Override
    public Optional<String> busId(String uuid) {
        return Optional.empty();
    }
}
