package dev.berth.agent.watchdog;

import dev.berth.agent.admission.GpuLoad;
import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.checkpoint.PodState;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.host.FileStamp;
import dev.berth.agent.host.PodFiles;
import dev.berth.api.Alarm;
import dev.berth.api.FreezeReport;
import dev.berth.api.GrantAnswer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Says who holds how much of one GPU's memory.
 *
 * @param unmanagedMiB the memory that belongs to none of the pods
 * @param grantOnly this is not the GPU, but the smaller one that a capped pod sees; see {@link #asSeenBy}
 */
public record GpuMemoryUse(
        int index, String uuid, long usableMiB, long usedMiB, long unmanagedMiB, List<PodUse> pods, boolean grantOnly) {
    public GpuMemoryUse(int index, String uuid, long usableMiB, long usedMiB, long unmanagedMiB, List<PodUse> pods) {
        this(index, uuid, usableMiB, usedMiB, unmanagedMiB, pods, false);
    }

    /**
     * One of Berth's pods on this GPU.
     *
     * @param grantMiB zero if the pod was not given this GPU
     * @param whole the pod has the GPU to itself
     * @param grace how long its checkpoint may take
     * @param leaving the pod is being evicted or deleted
     */
    public record PodUse(
            String grantId,
            long grantMiB,
            long usedMiB,
            boolean whole,
            Duration grace,
            boolean leaving,
            Activity activity) {
        boolean isOnWrongGpu() {
            return grantMiB == 0;
        }

        boolean isOver() {
            return isOnWrongGpu() || Alarm.isOverrun(usedMiB, grantMiB);
        }
    }

    /**
     * What shows whether a pod is still starting.
     *
     * @param pids its processes on this GPU
     * @param progress looks at its progress file
     * @param alarmed the watchdog has found it in danger before
     */
    public record Activity(Set<Long> pids, Supplier<Optional<FileStamp>> progress, boolean alarmed) {}

    /** What a monitor follows: a whole GPU, or the grant of one capped pod on it. */
    record Scope(String uuid, Optional<String> grantId) {}

    /** Divides the GPU's memory between the bookings. The states are by grant ID. */
    public static GpuMemoryUse of(GpuDevice gpu, GrantLedger ledger, Map<String, PodState> states, PodFiles files) {
        GpuLoad load = new GpuLoad(gpu, ledger);
        long usableMiB = gpu.memory().usableMiB();
        long unmanagedMiB = load.otherMiB();
        List<PodUse> pods = new ArrayList<>();
        for (GrantAnswer booking : ledger.bookings()) {
            long grantMiB = load.grantMiB(booking);
            List<GpuProcess> processes = gpu.processesOf(booking.pod().uid());
            if (grantMiB == 0 && (processes.isEmpty() || isFreezingNewProcesses(booking))) {
                continue;
            }
            long wrongGpuMiB = grantMiB > 0 ? 0 : GpuProcess.listedMiB(processes);
            unmanagedMiB -= wrongGpuMiB;
            boolean whole = booking.exclusive() || grantMiB >= usableMiB;
            Optional<PodState> pod = Optional.ofNullable(states.get(booking.id()));
            pods.add(new PodUse(
                    booking.id(),
                    grantMiB,
                    load.useMiB(booking) + wrongGpuMiB,
                    whole,
                    pod.map(PodState::grace).orElse(Duration.ZERO),
                    pod.map(PodState::isLeaving).orElse(true),
                    new Activity(
                            processes.stream()
                                    .map(process -> process.listed().pid())
                                    .collect(Collectors.toSet()),
                            () -> files.stamp(booking.pod().uid(), PodFiles.PROGRESS),
                            PodAlarmState.wasAlarmed(booking))));
        }
        return new GpuMemoryUse(
                gpu.index(), gpu.uuid(), usableMiB, gpu.memory().usedMiB(), Math.max(0, unmanagedMiB), pods);
    }

    /** A process that starts in a frozen pod is frozen too. It is over the pod's grant only if that fails. */
    private static boolean isFreezingNewProcesses(GrantAnswer booking) {
        FreezeReport report = booking.freeze();
        return report != null && booking.frozen() && report.reason() != FreezeReport.Reason.NewProcess;
    }

    /** A capped pod runs out of memory at its grant, so the watchdog also watches that as a GPU which the pod has alone. */
    GpuMemoryUse asSeenBy(PodUse pod) {
        PodUse alone = new PodUse(
                pod.grantId,
                pod.grantMiB,
                Math.min(pod.usedMiB, pod.grantMiB),
                true,
                pod.grace,
                pod.leaving,
                pod.activity);
        return new GpuMemoryUse(index, uuid, pod.grantMiB, alone.usedMiB, 0, List.of(alone), true);
    }

    Scope scope() {
        return new Scope(uuid, grantOnly ? Optional.of(pods.getFirst().grantId()) : Optional.empty());
    }

    String describe() {
        return grantOnly
                ? "Its grant on GPU %s has %s of %s MiB in use".formatted(index, usedMiB, usableMiB)
                : "GPU %s has %s of %s MiB in use".formatted(index, usedMiB, usableMiB);
    }

    long mibAt(int percent) {
        return Math.ceilDiv(usableMiB * percent, 100);
    }

    public double percent() {
        return 100.0 * usedMiB / Math.max(1, usableMiB);
    }
}
