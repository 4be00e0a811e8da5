package dev.berth.agent.admission;

import dev.berth.api.Grant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The grants that the cluster wants on this node.
 *
 * @param proposed the grants in the GpuNode's spec, in order. It is absent while there is no GpuNode, which differs
 *     from an empty list
 * @param pinned the grants that are written on the node's live pods
 */
public record DesiredGrants(Optional<List<Grant>> proposed, List<Grant> pinned) {
    /** Returns the grants whose pods can start or have started. The agent cannot refuse these. */
    Stream<Grant> inForce() {
        return Stream.concat(proposed.stream().flatMap(List::stream).filter(Grant::restored), pinned.stream());
    }

    /** Whether the grant is known to be neither in the spec nor on a live pod. */
    public boolean ended(String grantId) {
        return proposed.filter(grants -> lacks(grants, grantId)).isPresent() && lacks(pinned, grantId);
    }

    public boolean proposes(String grantId) {
        return proposed.filter(grants -> !lacks(grants, grantId)).isPresent();
    }

    private static boolean lacks(List<Grant> grants, String id) {
        return grants.stream().noneMatch(grant -> grant.id().equals(id));
    }
}
