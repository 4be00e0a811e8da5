package dev.berth.operator.binding;

import dev.berth.api.PodRef;
import java.util.HashSet;
import java.util.Set;

/** The pods of one node whose allocations may have changed, even if their grants have not. */
public final class MarkedPods {
    private final Set<String> uids = new HashSet<>();
    private boolean all;

    void add(String podUid) {
        uids.add(podUid);
    }

    void addAll() {
        all = true;
    }

    public boolean contains(PodRef pod) {
        return all || uids.contains(pod.uid());
    }
}
