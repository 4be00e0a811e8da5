package dev.berth.agent.process;

import dev.berth.agent.gpu.GpuProcess;
import java.util.Optional;

/** A process on a card. It has no identity if it was never seen in {@code /proc}. */
public record Occupant(GpuProcess listed, Optional<Identity> identity) {
    public Optional<String> podUid() {
        return identity.flatMap(Identity::cgroup).map(PodCgroup::podUid);
    }

    public boolean belongsTo(String podUid) {
        return podUid().filter(podUid::equals).isPresent();
    }
}
