package dev.berth.agent.gpu;

import dev.berth.agent.host.PodCgroup;
import dev.berth.agent.host.ProcessIdentity;
import java.util.Optional;

/** A process on a GPU. It has no identity if it was never seen in {@code /proc}. */
public record GpuProcess(ProcessInfo listed, Optional<ProcessIdentity> identity) {
    public Optional<String> podUid() {
        return identity.flatMap(ProcessIdentity::cgroup).map(PodCgroup::podUid);
    }

    public boolean belongsTo(String podUid) {
        return podUid().filter(podUid::equals).isPresent();
    }
}
