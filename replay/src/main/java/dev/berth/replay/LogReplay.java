package dev.berth.replay;

import dev.berth.api.MlPhase;
import dev.berth.replay.csv.CsvException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Runs the phase detector and the energy meter on a log.
 *
 * @param model the GPUs' limits. If it is absent, they come from the log's columns
 * @param interval the time between a GPU's rows. If it is absent, the timestamps give it
 * @param gpus the number of GPUs in a log that does not name them. If it is absent, the timestamps give it
 */
public record LogReplay(Optional<ModelLimits> model, Optional<Duration> interval, OptionalInt gpus) {
    private static final int ROWS_AHEAD = 1000;
    private static final int MOST_GPUS = 1024;

    /** {@code energyJoules} is null if the log has no power. */
    public record Gpu(int index, @Nullable Double energyJoules, Map<MlPhase, Double> seconds) {}

    /** Receives the notes and phase changes while the log is replayed. */
    public interface Listener {
        /** Something was assumed or left out. */
        void note(String line);

        default void changed(int gpu, Duration at, MlPhase phase) {}
    }

    public List<Gpu> play(InputStream log, Listener listener) throws IOException {
        LogReader reader = LogReader.open(log, interval.isEmpty(), listener::note);
        Deque<LogRow> ahead = new ArrayDeque<>();
        for (Optional<LogRow> row = reader.next();
                row.isPresent();
                row = ahead.size() < ROWS_AHEAD ? reader.next() : Optional.empty()) {
            ahead.add(row.get());
        }
        if (ahead.isEmpty()) {
            throw new CsvException("there is no whole row below the header");
        }
        int perRound = snapshot(List.copyOf(ahead), listener);
        Map<String, Integer> identities = new HashMap<>();
        Map<Integer, GpuReplay> tracks = new TreeMap<>();
        Map<Integer, Long> rowCounts = new HashMap<>();
        for (long position = 0; !ahead.isEmpty(); position++) {
            LogRow row = ahead.remove();
            int index = row.index()
                    .orElse(row.identity()
                            .map(name -> identities.computeIfAbsent(name, _ -> identities.size()))
                            .orElse((int) (position % perRound)));
            GpuReplay track = tracks.get(index);
            if (track == null) {
                if (tracks.size() == MOST_GPUS) {
                    throw new CsvException(row.line(), "the log names more than " + MOST_GPUS + " GPUs");
                }
                track = new GpuReplay(index, limitsOf(row), listener);
                tracks.put(index, track);
            }
            long earlier = rowCounts.merge(index, 1L, Long::sum) - 1;
            track.add(
                    row,
                    row.time().orElse(interval.orElse(Duration.ofSeconds(1)).multipliedBy(earlier)),
                    tracks.size() > 1);
            reader.next().ifPresent(ahead::add);
        }
        tracks.values().forEach(GpuReplay::noteMissingPower);
        return tracks.values().stream().map(GpuReplay::result).toList();
    }

    /** Says what the first rows lack, and returns how many GPUs take turns in them. */
    private int snapshot(List<LogRow> rows, Listener listener) {
        LogRow first = rows.getFirst();
        if (first.time().isEmpty() && interval.isEmpty()) {
            listener.note(
                    "the log has no timestamp, so each GPU's rows are taken to be 1 s apart; --interval says otherwise");
        }
        if (rows.stream().allMatch(row -> row.readings().utilizationPercent().isEmpty())) {
            listener.note("the log has no utilization.gpu, so its phases are Unknown");
        }
        if (rows.stream().anyMatch(this::lacksPowerLimit)) {
            listener.note(
                    "the power limit is not known, so all busy time counts as GpuCompute. Log power.default_limit, or give --model with "
                            + ModelLimits.choices());
        }
        if (gpus.isPresent() || first.index().isPresent() || first.identity().isPresent()) {
            return gpus.orElse(1);
        }
        int counted = GpuCountDetector.gpus(
                rows.stream().flatMap(row -> row.time().stream()).toList());
        if (counted > 1 || first.time().isEmpty()) {
            listener.note("the log does not name its GPUs, and is taken to be of %s; --gpus says otherwise"
                    .formatted(counted));
        }
        return counted;
    }

    private ModelLimits limitsOf(LogRow row) {
        return model.orElse(ModelLimits.UNKNOWN).or(row.model().limits());
    }

    /** The power limit serves only to tell a busy GPU that computes from one that waits. */
    private boolean lacksPowerLimit(LogRow row) {
        return row.readings().utilizationPercent().isPresent()
                && row.readings().powerW().isPresent()
                && limitsOf(row).powerLimitW().isEmpty();
    }
}
