package dev.berth.agent.nvml;

import com.sun.jna.Pointer;
import dev.berth.agent.gpu.CardReading;
import dev.berth.agent.gpu.Faults;
import dev.berth.agent.gpu.Glance;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.Sensors;
import dev.berth.agent.gpu.Unavailable;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/** The queries about one card. Structures are passed as arrays of words, which assumes a little-endian machine. */
final class NvmlCard {
    static final long MIB = 1 << 20;

    private static final long MEMORY_V2 = 0x02000028;
    private static final int CLOCK_GRAPHICS = 0;
    private static final int CLOCK_MEMORY = 2;
    private static final int ATTEMPTS = 3;

    private record MemoryInfo(long totalMiB, long usableMiB, long usedMiB) {}

    private final NvmlLibrary nvml;
    private final Pointer device;

    NvmlCard(NvmlLibrary nvml, Pointer device) {
        this.nvml = nvml;
        this.device = device;
    }

    CardReading read(int index, ProcessLists lists, FaultQueries faults) {
        String uuid = null;
        String model = null;
        try {
            uuid = nvml.text("nvmlDeviceGetUUID", device);
            model = nvml.text("nvmlDeviceGetName", device);
            return measure(index, uuid, model, lists, faults.read(device));
        } catch (NvmlException e) {
            return new CardReading.Failed(
                    index, Optional.ofNullable(uuid), Optional.ofNullable(model), e.reason(), e.getMessage());
        }
    }

    Glance glance() throws NvmlException {
        return new Glance(memory().usedMiB(), utilizationPercent(), watts("nvmlDeviceGetPowerUsage"));
    }

    Sensors sensors() {
        return new Sensors(
                watts("nvmlDeviceGetPowerUsage"),
                watts("nvmlDeviceGetPowerManagementLimit"),
                optional("nvmlDeviceGetClockInfo", device, CLOCK_GRAPHICS),
                optional("nvmlDeviceGetMaxClockInfo", device, CLOCK_GRAPHICS),
                optional("nvmlDeviceGetClockInfo", device, CLOCK_MEMORY),
                utilizationPercent());
    }

    /**
     * The memory and the processes are separate queries, and what a job allocates or frees between them would look like
     * nobody's. So the list is taken between two equal readings of the memory, or else with the lesser of the two.
     */
    private CardReading measure(int index, String uuid, String model, ProcessLists lists, Faults faults)
            throws NvmlException {
        if (faults.mig()) {
            // The memory and the processes belong to the instances, and asking the whole card may be refused.
            return new CardReading.Failed(
                    index, Optional.of(uuid), Optional.of(model), Unavailable.MIG_ENABLED, "MIG mode is on");
        }
        MemoryInfo before;
        try {
            before = memory();
        } catch (NvmlException e) {
            if (e.code() != NvmlException.NOT_SUPPORTED) {
                throw e;
            }
            return new CardReading.Failed(
                    index, Optional.of(uuid), Optional.of(model), Unavailable.MEMORY_NOT_SUPPORTED, e.getMessage());
        }
        for (int attempt = 1; ; attempt++) {
            List<GpuProcess> processes = lists.read(device);
            MemoryInfo after = memory();
            if (after.equals(before) || attempt == ATTEMPTS) {
                long usedMiB = Math.min(before.usedMiB(), after.usedMiB());
                return new CardReading.Measured(
                        index,
                        uuid,
                        model,
                        after.totalMiB(),
                        after.totalMiB() - after.usableMiB(),
                        usedMiB,
                        processes,
                        faults);
            }
            before = after;
        }
    }

    private MemoryInfo memory() throws NvmlException {
        // nvmlMemory_v2_t: version, total, reserved, free, used.
        long[] memory = {MEMORY_V2, 0, 0, 0, 0};
        nvml.call("nvmlDeviceGetMemoryInfo_v2", device, memory);
        return new MemoryInfo(memory[1] / MIB, (memory[1] - memory[2]) / MIB, memory[4] / MIB);
    }

    private OptionalInt utilizationPercent() {
        // nvmlUtilization_t: gpu, memory.
        int[] rates = new int[2];
        try {
            nvml.call("nvmlDeviceGetUtilizationRates", device, rates);
            return OptionalInt.of(rates[0]);
        } catch (NvmlException e) {
            return OptionalInt.empty();
        }
    }

    private OptionalDouble watts(String function) {
        OptionalInt milliwatts = optional(function, device);
        return milliwatts.isPresent() ? OptionalDouble.of(milliwatts.getAsInt() / 1000.0) : OptionalDouble.empty();
    }

    private OptionalInt optional(String function, Object... leading) {
        try {
            return OptionalInt.of(nvml.number(function, leading));
        } catch (NvmlException e) {
            return OptionalInt.empty();
        }
    }
}
