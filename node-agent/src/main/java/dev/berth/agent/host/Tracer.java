package dev.berth.agent.host;

import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.process.HostProcesses;
import dev.berth.agent.process.Identity;
import dev.berth.agent.process.Occupant;
import dev.berth.agent.process.PodCgroup;
import dev.berth.agent.process.ProcessId;
import dev.berth.api.GpuStatus;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Traces the driver's PIDs to pods. A PID keeps its identity after its {@code /proc} entry has gone, because memory that
 * never leaves the card must stay booked to its pod.
 */
public final class Tracer {
    private final HostProcesses proc;
    private final Map<Long, Identity> known = new HashMap<>();

    public Tracer(HostProcesses proc) {
        this.proc = proc;
    }

    public Occupant trace(GpuProcess listed) {
        long pid = listed.pid();
        proc.stat(pid).ifPresent(stat -> {
            ProcessId id = new ProcessId(pid, stat.startTicks());
            // A pod once found is kept: under cgroup v1 an exiting process shows in the root cgroup.
            Optional<PodCgroup> cgroup = Optional.ofNullable(known.get(pid))
                    .filter(last -> last.id().equals(id))
                    .flatMap(Identity::cgroup)
                    .or(() -> proc.cgroup(pid));
            known.put(pid, new Identity(id, stat.name(), cgroup));
        });
        return new Occupant(listed, Optional.ofNullable(known.get(pid)));
    }

    /** Takes an earlier run's word. A process with another start time replaces it. */
    void recall(GpuStatus.PodProcess process) {
        known.putIfAbsent(
                process.pid(),
                new Identity(
                        new ProcessId(process.pid(), process.startTicks()),
                        "",
                        Optional.of(new PodCgroup(process.podUid(), Optional.empty()))));
    }

    void forgetAllBut(Set<Long> pids) {
        known.keySet().retainAll(pids);
    }
}
