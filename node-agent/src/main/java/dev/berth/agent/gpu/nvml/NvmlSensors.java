package dev.berth.agent.gpu.nvml;

import com.sun.jna.Pointer;
import dev.berth.agent.gpu.SensorSample;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** Reads one GPU's sensors. Structures are passed as arrays of words, which assumes a little-endian machine. */
final class NvmlSensors {
    private static final int CLOCK_GRAPHICS = 0;
    private static final long EVERY_LINK = 0xffffffffL << 32;

    /** Instant power in mW, NVLink's KiB sent and received, and PCIe's bytes sent and received. */
    private static final List<Long> FIELDS = List.of(186L, 138 | EVERY_LINK, 139 | EVERY_LINK, 197L, 198L);

    private final ProcessUtilizationReader processes = new ProcessUtilizationReader();

    SensorSample read(NvmlLibrary nvml, Pointer device) {
        List<OptionalLong> fields = fields(nvml, device);
        OptionalLong milliwatts =
                fields.getFirst().isPresent() ? fields.getFirst() : word(nvml, "nvmlDeviceGetPowerUsage", device);
        ProcessUtilizationReader.Reading utilization = processes.read(
                (samples, count, sinceMicros) ->
                        nvml.call("nvmlDeviceGetProcessUtilization", device, samples, count, sinceMicros),
                System.currentTimeMillis() * 1000);
        return new SensorSample(
                lowHalf(word(nvml, "nvmlDeviceGetUtilizationRates", device)),
                utilization.percentByPid(),
                utilization.peakPercentByPid(),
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
