package dev.berth.agent.gpu;

import dev.berth.agent.host.PodCgroup;
import dev.berth.agent.host.ProcessIdentity;
import java.util.List;
import java.util.Optional;

/** A process on a GPU. It has no identity if it was never seen in {@code /proc}. */
public record GpuProcess(ProcessInfo listed, Optional<ProcessIdentity> identity) {
    /** Adds up what the driver lists for these processes. */
    public static long listedMiB(List<GpuProcess> processes) {
        long mib = 0;
        for (GpuProcess process : processes) {
            mib += process.listed.usedMiB().orElse(0);
        }
        return mib;
    }

    public Optional<String> podUid() {
        return identity.flatMap(ProcessIdentity::cgroup).map(PodCgroup::podUid);
    }

    public boolean belongsTo(String podUid) {
        // Each sync asks this for every pair of a pod and a process, so it allocates nothing.
        return identity.isPresent()
                && identity.get().cgroup().isPresent()
                && identity.get().cgroup().get().podUid().equals(podUid);
    }
}
