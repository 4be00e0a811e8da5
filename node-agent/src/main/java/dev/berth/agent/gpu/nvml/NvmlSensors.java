package dev.berth.agent.gpu.nvml;

import com.sun.jna.Pointer;
import dev.berth.agent.gpu.SensorSample;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** Reads one GPU's sensors. Structures are passed as arrays of words, which assumes a little-endian machine. */
final class NvmlSensors {
    private static final int CLOCK_GRAPHICS = 0;
    private static final long EVERY_LINK = 0xffffffffL << 32;

    /** Instant power in mW, NVLink's KiB sent and received, and PCIe's bytes sent and received. */
    private static final List<Long> FIELDS = List.of(186L, 138 | EVERY_LINK, 139 | EVERY_LINK, 197L, 198L);

    // nvmlProcessUtilizationSample_t: PID, timestamp, SM and memory, encoder and decoder.
    private static final int SAMPLE_WORDS = 4;
    private static final int MOST_SAMPLES = 16_384;

    /** The driver renews its samples several times a second, so a process with none this young is idle. */
    private static final long RECENT_MICROS = 1_000_000;

    private long[] samples = new long[128 * SAMPLE_WORDS];

    SensorSample read(NvmlLibrary nvml, Pointer device) {
        List<OptionalLong> fields = fields(nvml, device);
        OptionalLong milliwatts =
                fields.getFirst().isPresent() ? fields.getFirst() : word(nvml, "nvmlDeviceGetPowerUsage", device);
        return new SensorSample(
                lowHalf(word(nvml, "nvmlDeviceGetUtilizationRates", device)),
                processes(nvml, device),
                milliwatts.isPresent() ? OptionalDouble.of(milliwatts.getAsLong() / 1000.0) : OptionalDouble.empty(),
                lowHalf(word(nvml, "nvmlDeviceGetClockInfo", device, CLOCK_GRAPHICS)),
                word(nvml, "nvmlDeviceGetTotalEnergyConsumption", device),
                new SensorSample.Links(bytes(fields.get(1)), bytes(fields.get(2)), fields.get(3), fields.get(4)));
    }

    private static List<OptionalLong> fields(NvmlLibrary nvml, Pointer device) {
        try {
            return FieldValues.read(nvml, device, FIELDS);
        } catch (NvmlException e) {
            return Collections.nCopies(FIELDS.size(), OptionalLong.empty());
        }
    }

    private Optional<Map<Long, Integer>> processes(NvmlLibrary nvml, Pointer device) {
        int[] count = {samples.length / SAMPLE_WORDS};
        try {
            nvml.call(
                    "nvmlDeviceGetProcessUtilization",
                    device,
                    samples,
                    count,
                    System.currentTimeMillis() * 1000 - RECENT_MICROS);
        } catch (NvmlException e) {
            if (e.code() == NvmlException.INSUFFICIENT_SIZE) {
                samples = new long[Math.clamp(2L * count[0], 1, MOST_SAMPLES) * SAMPLE_WORDS];
            }
            return e.code() == NvmlException.NOT_FOUND ? Optional.of(Map.of()) : Optional.empty();
        }
        Map<Long, Integer> percent = new HashMap<>();
        Map<Long, Long> newest = new HashMap<>();
        for (int at = 0; at < Math.min(count[0] * SAMPLE_WORDS, samples.length); at += SAMPLE_WORDS) {
            long pid = samples[at] & 0xffffffffL;
            if (newest.merge(pid, samples[at + 1], Math::max) == samples[at + 1]) {
                percent.put(pid, Math.clamp(samples[at + 2] & 0xffffffffL, 0, 100));
            }
        }
        return Optional.of(percent);
    }

    /** Calls a function whose last parameter receives at most eight bytes. */
    static OptionalLong word(NvmlLibrary nvml, String function, Object... leading) {
        long[] out = new long[1];
        Object[] arguments = Arrays.copyOf(leading, leading.length + 1);
        arguments[leading.length] = out;
        try {
            nvml.call(function, arguments);
            return OptionalLong.of(out[0]);
        } catch (NvmlException e) {
            return OptionalLong.empty();
        }
    }

    private static OptionalInt lowHalf(OptionalLong word) {
        return word.isPresent() ? OptionalInt.of((int) word.getAsLong()) : OptionalInt.empty();
    }

    private static OptionalLong bytes(OptionalLong kibibytes) {
        return kibibytes.isPresent() ? OptionalLong.of(kibibytes.getAsLong() * 1024) : kibibytes;
    }
}
