package dev.berth.agent.checkpoint;

import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.host.FileStamp;
import dev.berth.agent.host.HostProcesses;
import dev.berth.agent.host.PodFiles;
import dev.berth.agent.host.ProcessId;
import dev.berth.api.GrantAnswer;
import dev.berth.request.CheckpointSignal;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Shows one pod's processes and files, as they are during one sync. */
record PodView(GrantAnswer booking, GpuSnapshot snapshot, HostProcesses processes, PodFiles files) {
    String podUid() {
        return booking.pod().uid();
    }

    /** The pod's running processes that the driver lists on a GPU, in the order of their PIDs. */
    Set<ProcessId> gpuProcesses() {
        return stillRunning(snapshot.processIdsOf(booking));
    }

    /** Whether the driver has listed all that is on the pod's GPUs. */
    boolean isFullyListed() {
        return snapshot.covers(booking);
    }

    Set<ProcessId> stillRunning(Collection<ProcessId> candidates) {
        return select(candidates, processes::isRunning);
    }

    Set<ProcessId> catching(Collection<ProcessId> candidates, CheckpointSignal signal) {
        return select(candidates, process -> processes.catches(process.pid(), signal));
    }

    /** Whether all these processes still run, and none is known to have left its GPUs. */
    boolean allAtWork(Set<ProcessId> candidates) {
        return (isFullyListed() ? gpuProcesses() : stillRunning(candidates)).containsAll(candidates);
    }

    Map<String, FileStamp> acknowledgementFiles() {
        return AcknowledgementTracker.readFiles(files, podUid());
    }

    Optional<FileStamp> progress() {
        return files.stamp(podUid(), PodFiles.PROGRESS);
    }

    private static Set<ProcessId> select(Collection<ProcessId> candidates, Predicate<ProcessId> test) {
        return candidates.stream()
                .filter(test)
                .sorted(Comparator.comparingLong(ProcessId::pid))
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }
}
