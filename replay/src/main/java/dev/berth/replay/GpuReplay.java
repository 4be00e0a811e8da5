package dev.berth.replay;

import dev.berth.agent.power.energy.EnergyMeter;
import dev.berth.agent.telemetry.phase.PhaseDetector;
import dev.berth.agent.telemetry.phase.PhaseInput;
import dev.berth.agent.telemetry.phase.PodActivity;
import dev.berth.agent.telemetry.phase.Seconds;
import dev.berth.api.MlPhase;
import dev.berth.replay.csv.CsvException;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Adds up one GPU's energy and its time in each phase. */
final class GpuReplay {
    /** The agent's default poll, less the jitter of a log that was taken at that very interval. */
    private static final double POLL_S = 0.48;

    private static final double SHORTEST_BREAK_S = 60;

    private final int index;
    private final ModelLimits limits;
    private final LogReplay.Listener listener;
    private final PhaseDetector detector = new PhaseDetector();
    private final EnergyMeter meter = new EnergyMeter(OptionalLong.empty());
    private final Map<MlPhase, Duration> times = new EnumMap<>(MlPhase.class);
    private MlPhase phase = MlPhase.Unknown;
    private @Nullable Duration lastAt;
    private @Nullable Duration polledAt;
    private double lastGapS;
    private OptionalDouble lastW = OptionalDouble.empty();
    private boolean lastRowHadPower;
    private double withoutPowerS;
    private double joules;

    GpuReplay(int index, ModelLimits limits, LogReplay.Listener listener) {
        this.index = index;
        this.limits = limits;
        this.listener = listener;
    }

    void add(LogRow row, Duration at, boolean peers) {
        LogRow.Readings readings = row.readings();
        lastW = readings.powerW().isPresent() ? readings.powerW() : lastW;
        double newJoules = meter.next(at, OptionalLong.empty(), lastW);
        if (lastAt != null) {
            double gapS = Seconds.between(lastAt, at);
            if (gapS < 0) {
                throw new CsvException(row.line(), "the time goes back. Sort the rows by time, or split the log here");
            }
            if (lastGapS > 0 && gapS > Math.max(SHORTEST_BREAK_S, 10 * lastGapS)) {
                listener.note("line %s follows a break of %.0f s, which is not counted".formatted(row.line(), gapS));
            } else {
                joules += newJoules;
                withoutPowerS += lastRowHadPower ? 0 : gapS;
                times.merge(phase, at.minus(lastAt), Duration::plus);
            }
            lastGapS = gapS > 0 ? gapS : lastGapS;
        }
        lastAt = at;
        lastRowHadPower = readings.powerW().isPresent();
        if (polledAt == null || Seconds.between(polledAt, at) >= POLL_S) {
            polledAt = at;
            MlPhase next = detector.observe(at, evidence(readings, peers)).phase();
            if (next != phase) {
                phase = next;
                listener.changed(index, at, next);
            }
        }
    }

    /** Says so if the energy rests on a log that has the power for only a part of the time. */
    void noteMissingPower() {
        if (lastW.isPresent() && withoutPowerS > 0) {
            listener.note(String.format(
                    Locale.ROOT,
                    "GPU %d has no power reading for %.1f s. That time counts at the reading before it, or not at all if there is none",
                    index,
                    withoutPowerS));
        }
    }

    LogReplay.Gpu result() {
        Map<MlPhase, Double> seconds = new EnumMap<>(MlPhase.class);
        for (MlPhase each : MlPhase.values()) {
            seconds.put(each, times.getOrDefault(each, Duration.ZERO).toMillis() / 1000.0);
        }
        return new LogReplay.Gpu(index, lastW.isPresent() ? Math.round(joules * 10) / 10.0 : null, seconds);
    }

    private PhaseInput evidence(LogRow.Readings readings, boolean peers) {
        OptionalDouble watts = readings.instantPowerW().isPresent() ? readings.instantPowerW() : readings.powerW();
        return new PhaseInput(
                readings.utilizationPercent().stream()
                        .mapToInt(percent -> (int) Math.round(percent))
                        .findFirst(),
                share(watts, limits.powerLimitW()),
                Math.min(1, share(readings.clockMHz(), limits.topMHz()).orElse(1)),
                peers,
                PodActivity.UNSEEN);
    }

    private static OptionalDouble share(OptionalDouble part, OptionalDouble whole) {
        return part.isPresent() && whole.isPresent()
                ? OptionalDouble.of(part.getAsDouble() / whole.getAsDouble())
                : OptionalDouble.empty();
    }
}
