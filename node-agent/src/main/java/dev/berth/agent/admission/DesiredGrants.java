package dev.berth.agent.admission;

import dev.berth.api.Grant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The grants that the cluster wants on this node. */
public final class DesiredGrants {
    private final boolean hasGpuNode;
    private final Set<String> proposedIds = new HashSet<>();
    private final Set<String> pinnedIds = new HashSet<>();
    private final List<Grant> inForce = new ArrayList<>();

    /**
     * Indexes the grants.
     *
     * @param proposed the grants in the GpuNode's spec, in order. It is absent while there is no GpuNode, which differs
     *     from an empty list
     * @param pinned the grants that are written on the node's live pods
     */
    public DesiredGrants(Optional<List<Grant>> proposed, List<Grant> pinned) {
        hasGpuNode = proposed.isPresent();
        for (Grant grant : proposed.orElse(List.of())) {
            proposedIds.add(grant.id());
            if (grant.restored()) {
                inForce.add(grant);
            }
        }
        pinned.forEach(grant -> pinnedIds.add(grant.id()));
        inForce.addAll(pinned);
    }

    /** Returns the grants whose pods can start or have started. The agent cannot refuse these. */
    Stream<Grant> inForce() {
        return inForce.stream();
    }

    /** Whether the grant is known to be neither in the spec nor on a live pod. */
    public boolean ended(String grantId) {
        return hasGpuNode && !proposedIds.contains(grantId) && !pinnedIds.contains(grantId);
    }

    public boolean proposes(String grantId) {
        return proposedIds.contains(grantId);
    }
}
