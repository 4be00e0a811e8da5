package dev.berth.agent.gpu.nvml;

import com.sun.jna.Pointer;
import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.FaultReading;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.GpuSensors;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.api.RecoveryAction;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/** Makes the queries about one GPU. Structures are passed as arrays of words, which assumes a little-endian machine. */
final class NvmlDevice {
    static final long MIB = 1 << 20;

    private static final long MEMORY_V2 = 0x02000028;
    private static final int CLOCK_GRAPHICS = 0;
    private static final int CLOCK_MEMORY = 2;
    private static final int ATTEMPTS = 3;

    private record MemoryInfo(long totalMiB, long usableMiB, long usedMiB) {}

    private final NvmlLibrary nvml;
    private final Pointer device;

    NvmlDevice(NvmlLibrary nvml, Pointer device) {
        this.nvml = nvml;
        this.device = device;
    }

    GpuReading read(int index, String uuid, ProcessLists lists) {
        String model = null;
        FaultReading faults = FaultReading.NONE;
        try {
            model = nvml.text("nvmlDeviceGetName", device);
            faults = FaultQueries.read(nvml, device);
            return measure(index, uuid, model, lists, faults);
        } catch (NvmlException e) {
            return failed(index, Optional.of(uuid), Optional.ofNullable(model), faults, e);
        }
    }

    /** The return code "reset required" counts as the driver's recovery action, unless that is worse. */
    static GpuReading failed(
            int index, Optional<String> uuid, Optional<String> model, FaultReading read, NvmlException e) {
        boolean asksForReset = e.code() == NvmlException.RESET_REQUIRED
                && read.recoveryAction().filter(RecoveryAction::stopsWork).isEmpty();
        FaultReading faults = asksForReset
                ? new FaultReading(Optional.of(RecoveryAction.Reset), read.eccErrors(), read.energyMillijoules())
                : read;
        return new GpuReading.Failed(index, uuid, model, e.reason(), e.getMessage(), faults);
    }

    QuickSample quickSample() throws NvmlException {
        return new QuickSample(memory().usedMiB(), utilizationPercent(), watts("nvmlDeviceGetPowerUsage"));
    }

    GpuSensors sensors() {
        return new GpuSensors(
                watts("nvmlDeviceGetPowerUsage"),
                watts("nvmlDeviceGetPowerManagementLimit"),
                optional("nvmlDeviceGetClockInfo", device, CLOCK_GRAPHICS),
                optional("nvmlDeviceGetMaxClockInfo", device, CLOCK_GRAPHICS),
                optional("nvmlDeviceGetClockInfo", device, CLOCK_MEMORY),
                utilizationPercent());
    }

    /**
     * Memory and processes are separate queries, so memory that a job allocates or frees between them would seem to
     * belong to nobody. The list is therefore taken between two equal readings of the memory, or else with the smaller
     * one.
     */
    private GpuReading measure(int index, String uuid, String model, ProcessLists lists, FaultReading faults)
            throws NvmlException {
        if (isMigEnabled()) {
            // The memory and the processes belong to the instances, and asking the whole GPU may be refused.
            return new GpuReading.Failed(
                    index,
                    Optional.of(uuid),
                    Optional.of(model),
                    UnavailableReason.MIG_ENABLED,
                    "MIG mode is on",
                    faults);
        }
        MemoryInfo before;
        try {
            before = memory();
        } catch (NvmlException e) {
            if (e.code() != NvmlException.NOT_SUPPORTED) {
                throw e;
            }
            return new GpuReading.Failed(
                    index,
                    Optional.of(uuid),
                    Optional.of(model),
                    UnavailableReason.MEMORY_NOT_SUPPORTED,
                    e.getMessage(),
                    faults);
        }
        for (int attempt = 1; ; attempt++) {
            List<ProcessInfo> processes = lists.read(device);
            MemoryInfo after = memory();
            if (after.equals(before) || attempt == ATTEMPTS) {
                long usedMiB = Math.min(before.usedMiB(), after.usedMiB());
                return new GpuReading.Measured(
                        index,
                        uuid,
                        model,
                        after.totalMiB(),
                        after.totalMiB() - after.usableMiB(),
                        usedMiB,
                        processes,
                        computeMode(),
                        faults);
            }
            before = after;
        }
    }

    private boolean isMigEnabled() throws NvmlException {
        int[] current = new int[1];
        nvml.callIfOffered("nvmlDeviceGetMigMode", device, current, new int[1]);
        return current[0] != 0;
    }

    private ComputeMode computeMode() throws NvmlException {
        int[] mode = new int[1];
        nvml.callIfOffered("nvmlDeviceGetComputeMode", device, mode);
        // nvmlComputeMode_t. Both 3 and the obsolete 1, "exclusive thread", allow one context.
        return switch (mode[0]) {
            case 0 -> ComputeMode.DEFAULT;
            case 2 -> ComputeMode.PROHIBITED;
            default -> ComputeMode.EXCLUSIVE_PROCESS;
        };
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
