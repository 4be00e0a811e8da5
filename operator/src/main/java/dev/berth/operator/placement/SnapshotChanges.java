package dev.berth.operator.placement;

import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Set;

/** The parts of the snapshot that have changed since the last cycle. A parked workload is tried again only on these. */
public final class SnapshotChanges {
    private final Set<NodeInfo> nodes = new LinkedHashSet<>();
    private final Set<String> namespaces = new HashSet<>();
    private boolean pods;

    public Set<NodeInfo> nodes() {
        return nodes;
    }

    /** The namespaces whose quota may now allow more. */
    public Set<String> namespaces() {
        return namespaces;
    }

    /** Whether any node or pod has changed, which matters to affinity and topology spread on every node. */
    public boolean affectsTopology() {
        return pods || !nodes.isEmpty();
    }

    public boolean isEmpty() {
        return !affectsTopology() && namespaces.isEmpty();
    }

    public void clear() {
        nodes.clear();
        namespaces.clear();
        pods = false;
    }

    void addTopologyChange() {
        pods = true;
    }
}
