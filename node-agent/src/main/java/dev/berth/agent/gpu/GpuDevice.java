package dev.berth.agent.gpu;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A GPU as a snapshot shows it.
 *
 * @param faults what the latest reading alone said about its health
 * @param failure why it could not be measured. The memory and the processes are then the last that were seen
 */
public record GpuDevice(
        int index,
        String uuid,
        String model,
        Memory memory,
        List<GpuProcess> processes,
        ComputeMode computeMode,
        FaultReading faults,
        Optional<UnavailableReason> failure) {
    /** The usable memory is the total, less what the driver reserves and less the policy's headroom. */
    public record Memory(long totalMiB, long usableMiB, long usedMiB) {}

    public boolean measured() {
        return failure.isEmpty();
    }

    public boolean failedWith(UnavailableReason reason) {
        return failure.equals(Optional.of(reason));
    }

    public GpuDevice failed(UnavailableReason reason, FaultReading reported) {
        return new GpuDevice(index, uuid, model, memory, processes, computeMode, reported, Optional.of(reason));
    }

    public List<GpuProcess> processesOf(String podUid) {
        List<GpuProcess> found = new ArrayList<>();
        for (GpuProcess process : processes) {
            if (process.belongsTo(podUid)) {
                found.add(process);
            }
        }
        return found;
    }

    /** Returns the GPU as it would be without the processes of this pod. */
    public GpuDevice withoutPod(String podUid) {
        long heldMiB = GpuProcess.listedMiB(processesOf(podUid));
        return new GpuDevice(
                index,
                uuid,
                model,
                new Memory(memory.totalMiB, memory.usableMiB, memory.usedMiB - heldMiB),
                processes.stream().filter(process -> !process.belongsTo(podUid)).toList(),
                computeMode,
                faults,
                failure);
    }

    public GpuDevice withProcesses(List<GpuProcess> left) {
        return new GpuDevice(index, uuid, model, memory, left, computeMode, faults, failure);
    }

    /**
     * Returns whether the list of processes is complete. For a lost or closed GPU, it has those last seen that still
     * run.
     */
    public boolean processesKnown() {
        return measured() || failedWith(UnavailableReason.GPU_LOST) || failedWith(UnavailableReason.CLOSED_FOR_RESET);
    }
}
