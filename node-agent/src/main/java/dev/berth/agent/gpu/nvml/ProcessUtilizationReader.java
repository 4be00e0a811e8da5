package dev.berth.agent.gpu.nvml;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads the utilisation of the processes on one GPU. The samples are arrays of words, which assumes a little-endian machine. */
final class ProcessUtilizationReader {
    // nvmlProcessUtilizationSample_t: PID, timestamp, SM and memory, encoder and decoder.
    private static final int SAMPLE_WORDS = 4;
    private static final int MOST_SAMPLES = 16_384;

    /** The driver renews its samples several times a second, so a process with none this young does no work at present. */
    private static final long RECENT_MICROS = 1_000_000;

    /** Calls {@code nvmlDeviceGetProcessUtilization}. */
    interface Query {
        void call(long[] samples, int[] count, long sinceMicros) throws NvmlException;
    }

    /** The two maps of a {@link SensorSample}. */
    record Reading(Optional<Map<Long, Integer>> percentByPid, Optional<Map<Long, Integer>> peakPercentByPid) {}

    private record Sample(long pid, long micros, int smPercent, int peakPercent) {}

    private long[] words = new long[128 * SAMPLE_WORDS];
    private long lastReadMicros = Long.MAX_VALUE;

    Reading read(Query query, long nowMicros) {
        long recentMicros = nowMicros - RECENT_MICROS;
        Optional<List<Sample>> recent = samplesSince(query, recentMicros);
        // A driver may average over the time that it is asked about, so the longer time needs a call of its own.
        Optional<List<Sample>> earlier = lastReadMicros < recentMicros && recent.isPresent()
                ? samplesSince(query, lastReadMicros)
                : Optional.of(List.of());
        lastReadMicros = recent.isPresent() && earlier.isPresent() ? nowMicros : lastReadMicros;
        return new Reading(
                recent.map(ProcessUtilizationReader::newest),
                recent.flatMap(first -> earlier.map(second -> peaks(first, second))));
    }

    private static Map<Long, Integer> newest(List<Sample> samples) {
        return samples.stream()
                .sorted(Comparator.comparingLong(Sample::micros))
                .collect(Collectors.toMap(Sample::pid, Sample::smPercent, (_, later) -> later));
    }

    private static Map<Long, Integer> peaks(List<Sample> first, List<Sample> second) {
        return Stream.concat(first.stream(), second.stream())
                .collect(Collectors.toMap(Sample::pid, Sample::peakPercent, Math::max));
    }

    private Optional<List<Sample>> samplesSince(Query query, long sinceMicros) {
        int[] count = {words.length / SAMPLE_WORDS};
        try {
            query.call(words, count, sinceMicros);
        } catch (NvmlException e) {
            if (e.code() == NvmlException.INSUFFICIENT_SIZE) {
                words = new long[Math.clamp(2L * count[0], 1, MOST_SAMPLES) * SAMPLE_WORDS];
            }
            return e.code() == NvmlException.NOT_FOUND ? Optional.of(List.of()) : Optional.empty();
        }
        List<Sample> samples = new ArrayList<>();
        for (int at = 0; at < Math.min(count[0] * SAMPLE_WORDS, words.length); at += SAMPLE_WORDS) {
            samples.add(new Sample(
                    words[at] & 0xffffffffL,
                    words[at + 1],
                    percent(words[at + 2]),
                    Math.max(greaterHalf(words[at + 2]), greaterHalf(words[at + 3]))));
        }
        return Optional.of(samples);
    }

    private static int greaterHalf(long word) {
        return Math.max(percent(word), percent(word >>> Integer.SIZE));
    }

    private static int percent(long lowHalf) {
        return Math.clamp(lowHalf & 0xffffffffL, 0, 100);
    }
}
