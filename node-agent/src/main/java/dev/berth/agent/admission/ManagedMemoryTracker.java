package dev.berth.agent.admission;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.api.GpuStatus;
import dev.berth.api.GrantAnswer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Charges CUDA managed memory to the pods that hold it. NVML counts that memory in a GPU's use, but lists it under no
 * process, so its owner is inferred from who was on the GPU when it appeared.
 */
public final class ManagedMemoryTracker {
    /**
     * What one reading showed of a GPU's unlisted memory.
     *
     * @param unownedMiB the part that is not known to belong to the pods that are on the GPU now
     * @param uncertainMiB that, and the part that may belong to any of them; the rest belongs to the only one
     * @param pids the compute processes
     */
    private record Unlisted(long totalMiB, long unownedMiB, long uncertainMiB, Set<Long> pids) {}

    private final Map<String, Unlisted> byGpu = new HashMap<>();

    /**
     * Returns the snapshot with each pod's managed memory added to that of its first process.
     *
     * @param stored the GPUs as the status of this boot has them, which tells a restarted agent what belonged to no pod
     */
    public GpuSnapshot charge(GpuSnapshot snapshot, GrantLedger ledger, List<GpuStatus> stored) {
        List<GpuDevice> gpus = snapshot.gpus().stream()
                .map(gpu -> listsEachProcess(gpu) ? charge(gpu, ledger.bookingsOn(gpu.uuid()), stored) : gpu)
                .toList();
        return snapshot.withGpus(gpus);
    }

    private static boolean listsEachProcess(GpuDevice gpu) {
        return gpu.measured()
                && gpu.processes().stream()
                        .allMatch(process -> process.listed().usedMiB().isPresent());
    }

    private GpuDevice charge(GpuDevice gpu, List<GrantAnswer> bookings, List<GpuStatus> stored) {
        List<GrantAnswer> holders = bookings.stream()
                .filter(booking -> !gpu.processesOf(booking.pod().uid()).isEmpty())
                .toList();
        Unlisted unlisted = follow(gpu, holders, stored);
        Unlisted last = requireNonNullElse(byGpu.put(gpu.uuid(), unlisted), unlisted);
        // A new process can show in the GPU's use one reading before it is listed.
        long certainMiB = Math.min(last.totalMiB(), unlisted.totalMiB()) - unlisted.uncertainMiB();
        long leftMiB = unlisted.totalMiB() - unlisted.unownedMiB();
        if (leftMiB <= GpuLoad.UNLISTED_ALLOWANCE_MIB) {
            return gpu;
        }
        List<GpuProcess> charged = new ArrayList<>(gpu.processes());
        for (GrantAnswer holder : holders) {
            List<GpuProcess> processes = gpu.processesOf(holder.pod().uid());
            // A guess never takes a pod over its grant, because the pod would be evicted for that.
            long shareMiB = Math.max(
                    certainMiB, Math.clamp(grantMiB(gpu, holder) - GpuProcess.listedMiB(processes), 0, leftMiB));
            charged.replaceAll(process -> process.equals(processes.getFirst()) ? plus(process, shareMiB) : process);
            leftMiB -= shareMiB;
        }
        return gpu.withProcesses(charged);
    }

    private Unlisted follow(GpuDevice gpu, List<GrantAnswer> holders, List<GpuStatus> stored) {
        long totalMiB = Math.max(0, gpu.memory().usedMiB() - GpuProcess.listedMiB(gpu.processes()));
        List<GpuProcess> compute = gpu.processes().stream()
                .filter(process -> process.listed().kind() != ProcessInfo.Kind.Graphics)
                .toList();
        Set<Long> pids = compute.stream().map(process -> process.listed().pid()).collect(Collectors.toSet());
        Unlisted last = byGpu.get(gpu.uuid());
        if (last == null) {
            long unownedMiB = stored.stream()
                    .filter(status -> status.uuid().equals(gpu.uuid()) && !holders.isEmpty())
                    .mapToLong(GpuStatus::otherMiB)
                    .reduce(totalMiB, Math::min);
            return new Unlisted(totalMiB, unownedMiB, totalMiB, pids);
        }
        // The driver can free a process's memory some time after it has stopped listing that process.
        boolean onlyPodsCanHaveTakenIt = pids.containsAll(last.pids())
                && compute.stream()
                        .allMatch(process -> holders.stream()
                                .anyMatch(
                                        holder -> process.belongsTo(holder.pod().uid())));
        long unownedRiseMiB = onlyPodsCanHaveTakenIt ? 0 : Math.max(0, totalMiB - last.totalMiB());
        return new Unlisted(
                totalMiB,
                holders.isEmpty() ? totalMiB : Math.min(totalMiB, last.unownedMiB() + unownedRiseMiB),
                onlyPodsCanHaveTakenIt && holders.size() == 1 ? Math.min(totalMiB, last.uncertainMiB()) : totalMiB,
                pids);
    }

    private static long grantMiB(GpuDevice gpu, GrantAnswer booking) {
        return booking.gpus().stream()
                .filter(use -> use.uuid().equals(gpu.uuid()))
                .mapToLong(GrantAnswer.Use::vramMiB)
                .sum();
    }

    private static GpuProcess plus(GpuProcess process, long mib) {
        ProcessInfo listed = process.listed();
        return new GpuProcess(
                new ProcessInfo(
                        listed.pid(),
                        listed.kind(),
                        OptionalLong.of(listed.usedMiB().orElse(0) + mib)),
                process.identity());
    }
}
