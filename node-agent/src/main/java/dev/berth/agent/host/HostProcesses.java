package dev.berth.agent.host;

import dev.berth.request.CheckpointSignal;
import java.io.IOException;
import java.util.Optional;

/** The processes of the node. A process can end at any moment, so one that is not found is no error. */
public interface HostProcesses {
    Optional<ProcessStat> stat(long pid);

    Optional<PodCgroup> cgroup(long pid);

    /** Whether the process has a handler for the signal. */
    boolean catches(long pid, CheckpointSignal signal);

    /**
     * Signals the process, provided that it still runs in this pod and still catches the signal.
     *
     * @return whether the signal was sent
     * @throws IOException if the kernel refuses
     */
    boolean signal(ProcessId process, String podUid, CheckpointSignal signal) throws IOException;

    default boolean isRunning(ProcessId process) {
        return stat(process.pid())
                .filter(stat -> stat.startTicks() == process.startTicks() && !stat.exited())
                .isPresent();
    }
}
