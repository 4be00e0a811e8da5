package dev.berth.operator.binding;

import static java.util.Objects.requireNonNullElse;

import dev.berth.operator.cache.GangRef;
import dev.berth.operator.cache.GpuPod;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** What binding needs to know of each gang. The gang's tracker writes it. */
public final class GangRoles {
    /**
     * One gang.
     *
     * @param confirmed the agents have accepted its whole minimum, so its pods may be ungated
     * @param together false if its minimum is one pod, so that its pods have nothing to do with each other
     * @param extras the UIDs of the pods that hold grants beyond its minimum
     */
    public record Entry(boolean confirmed, boolean together, Set<String> extras) {
        static final Entry UNKNOWN = new Entry(false, true, Set.of());
    }

    private final Map<String, Entry> gangs = new HashMap<>();

    /** Returns whether that is a change. */
    public boolean put(String gangKey, Entry entry) {
        return !entry.equals(requireNonNullElse(gangs.put(gangKey, entry), Entry.UNKNOWN));
    }

    public void remove(String gangKey) {
        gangs.remove(gangKey);
    }

    boolean awaitsGang(GpuPod pod) {
        return entryOf(pod).filter(entry -> !entry.confirmed).isPresent();
    }

    /** The key of the gang whose pods start and stop together with this one. */
    public Optional<String> gangOf(GpuPod pod) {
        return pod.gang().map(GangRef::key).filter(_ -> entryOf(pod).orElseThrow().together);
    }

    public boolean isExtra(GpuPod pod) {
        return entryOf(pod).filter(entry -> entry.extras.contains(pod.uid())).isPresent();
    }

    private Optional<Entry> entryOf(GpuPod pod) {
        return pod.gang().map(gang -> gangs.getOrDefault(gang.key(), Entry.UNKNOWN));
    }
}
