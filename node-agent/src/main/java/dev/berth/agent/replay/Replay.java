package dev.berth.agent.replay;

import dev.berth.agent.csv.CsvException;
import dev.berth.api.MlPhase;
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
 * Plays a log to the detector.
 *
 * @param model the GPUs' limits; else the log's columns say
 * @param interval between a GPU's rows; else the timestamps say
 * @param gpus the rows in each round of a log that does not name its GPUs; else the timestamps say
 */
public record Replay(Optional<GpuLimits> model, Optional<Duration> interval, OptionalInt gpus) {
    private static final int ROWS_AHEAD = 1000;
    private static final int MOST_GPUS = 1024;

    /** {@code energyJoules} is null if the log has no power. */
    public record Gpu(int index, @Nullable Double energyJoules, Map<MlPhase, Double> seconds) {}

    /** Hears what goes on as the log is played. */
    public interface Listener {
        /** Something was assumed or left out. */
        void note(String line);

        default void changed(int gpu, Duration at, MlPhase phase) {}
    }

    public List<Gpu> play(InputStream log, Listener listener) throws IOException {
        LogReader reader = LogReader.open(log, interval.isEmpty(), listener::note);
        Deque<Row> ahead = new ArrayDeque<>();
        for (Optional<Row> row = reader.next();
                row.isPresent();
                row = ahead.size() < ROWS_AHEAD ? reader.next() : Optional.empty()) {
            ahead.add(row.get());
        }
        if (ahead.isEmpty()) {
            throw new CsvException("there is no whole row below the header");
        }
        int perRound = survey(List.copyOf(ahead), listener);
        Map<String, Integer> identities = new HashMap<>();
        Map<Integer, Track> tracks = new TreeMap<>();
        Map<Integer, Long> rowCounts = new HashMap<>();
        for (long position = 0; !ahead.isEmpty(); position++) {
            Row row = ahead.remove();
            int index = row.index()
                    .orElse(row.identity()
                            .map(name -> identities.computeIfAbsent(name, _ -> identities.size()))
                            .orElse((int) (position % perRound)));
            Track track = tracks.get(index);
            if (track == null) {
                if (tracks.size() == MOST_GPUS) {
                    throw new CsvException(row.line(), "the log names more than " + MOST_GPUS + " GPUs");
                }
                track = new Track(index, limitsOf(row), listener);
                tracks.put(index, track);
            }
            long earlier = rowCounts.merge(index, 1L, Long::sum) - 1;
            track.add(
                    row,
                    row.time().orElse(interval.orElse(Duration.ofSeconds(1)).multipliedBy(earlier)),
                    tracks.size() > 1);
            reader.next().ifPresent(ahead::add);
        }
        tracks.values().forEach(Track::noteMissingPower);
        return tracks.values().stream().map(Track::result).toList();
    }

    /** Says what the first rows lack, and returns how many GPUs take turns in them. */
    private int survey(List<Row> rows, Listener listener) {
        Row first = rows.getFirst();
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
                            + GpuLimits.choices());
        }
        if (gpus.isPresent() || first.index().isPresent() || first.identity().isPresent()) {
            return gpus.orElse(1);
        }
        int counted =
                Rounds.gpus(rows.stream().flatMap(row -> row.time().stream()).toList());
        if (counted > 1 || first.time().isEmpty()) {
            listener.note("the log does not name its GPUs, and is taken to be of %s; --gpus says otherwise"
                    .formatted(counted));
        }
        return counted;
    }

    private GpuLimits limitsOf(Row row) {
        return model.orElse(GpuLimits.UNKNOWN).or(row.model().limits());
    }

    /** The power limit serves only to tell a busy GPU that computes from one that waits. */
    private boolean lacksPowerLimit(Row row) {
        return row.readings().utilizationPercent().isPresent()
                && row.readings().powerW().isPresent()
                && limitsOf(row).powerLimitW().isEmpty();
    }
}
