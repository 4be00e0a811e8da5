package dev.berth.agent.checkpoint;

import dev.berth.agent.host.ProcessId;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A pod's GPU processes as the stored status lists them. The agent signals a process only once it is listed there. After
 * a crash, the list therefore holds every process that may have been signalled without a report of it.
 */
record StoredProcesses(GpuNodeStatus stored, GrantAnswer booking) {
    /** Whether the stored status has the pod's grant. If not, the GpuNode is new or the node has rebooted. */
    boolean known() {
        return stored.grants().stream().anyMatch(answer -> answer.id().equals(booking.id()));
    }

    Set<ProcessId> listed() {
        return stored.gpus().stream()
                .flatMap(gpu -> gpu.podProcesses().stream())
                .filter(process -> process.podUid().equals(booking.pod().uid()))
                .map(process -> new ProcessId(process.pid(), process.startTicks()))
                .collect(Collectors.toSet());
    }

    /** An agent that finds no grant in the status assumes the worst, so no signal needs to wait for that status. */
    boolean permitSignalTo(Set<ProcessId> processes) {
        return !known() || listed().containsAll(processes);
    }
}
