package dev.berth.agent.telemetry;

import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.host.HostProcesses;
import dev.berth.agent.host.PodCgroup;
import dev.berth.agent.host.ProcessId;
import dev.berth.agent.host.ProcessIdentity;
import dev.berth.api.GpuStatus;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Finds the pod of each PID that the driver lists. A PID keeps its pod after its {@code /proc} entry has gone, because
 * memory that never leaves the GPU must stay booked to that pod.
 */
public final class PidResolver {
    /** A PID that another process has taken over, with exactly the same memory, is noticed within this time. */
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(4);

    private record Check(ProcessInfo listed, Duration at) {}

    private final HostProcesses proc;
    private final Map<Long, Check> checks = new HashMap<>();
    private final Map<Long, ProcessIdentity> known = new HashMap<>();

    public PidResolver(HostProcesses proc) {
        this.proc = proc;
    }

    /** Looks at {@code /proc} only for a process that is new, whose memory has changed, or whose check is due. */
    GpuProcess resolve(ProcessInfo listed, Duration now) {
        Check last = checks.get(listed.pid());
        if (last != null && last.listed.equals(listed) && now.minus(last.at).compareTo(CHECK_INTERVAL) < 0) {
            return new GpuProcess(listed, Optional.ofNullable(known.get(listed.pid())));
        }
        GpuProcess process = resolve(listed);
        if (process.podUid().isPresent()) {
            checks.put(listed.pid(), new Check(listed, now));
        }
        return process;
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
        checks.keySet().retainAll(pids);
    }
}
