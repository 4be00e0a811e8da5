package dev.berth.agent.telemetry;

import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.host.HostProcesses;
import dev.berth.agent.host.PodCgroup;
import dev.berth.agent.host.ProcessId;
import dev.berth.agent.host.ProcessIdentity;
import dev.berth.api.GpuStatus;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Finds the pod of each PID that the driver lists. A PID keeps its pod after its {@code /proc} entry has gone, because
 * memory that never leaves the GPU must stay booked to that pod.
 */
public final class PidResolver {
    private final HostProcesses proc;
    private final Map<Long, ProcessIdentity> known = new HashMap<>();

    public PidResolver(HostProcesses proc) {
        this.proc = proc;
    }

    public GpuProcess resolve(ProcessInfo listed) {
        long pid = listed.pid();
        proc.stat(pid).ifPresent(stat -> {
            ProcessId id = new ProcessId(pid, stat.startTicks());
            // The pod that was found first is kept, because under cgroup v1 an exiting process shows in the root
            // cgroup.
            Optional<PodCgroup> cgroup = Optional.ofNullable(known.get(pid))
                    .filter(last -> last.id().equals(id))
                    .flatMap(ProcessIdentity::cgroup)
                    .or(() -> proc.cgroup(pid));
            known.put(pid, new ProcessIdentity(id, stat.name(), cgroup));
        });
        return new GpuProcess(listed, Optional.ofNullable(known.get(pid)));
    }

    /** Takes in a process that an earlier run of the agent reported. A process with another start time replaces it. */
    void recall(GpuStatus.PodProcess process) {
        known.putIfAbsent(
                process.pid(),
                new ProcessIdentity(
                        new ProcessId(process.pid(), process.startTicks()),
                        "",
                        Optional.of(new PodCgroup(process.podUid(), Optional.empty()))));
    }

    void forgetAllBut(Set<Long> pids) {
        known.keySet().retainAll(pids);
    }
}
