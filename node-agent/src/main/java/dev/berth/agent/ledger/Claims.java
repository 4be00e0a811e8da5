package dev.berth.agent.ledger;

import dev.berth.api.Grant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The grants that the cluster holds on this node.
 *
 * @param proposed the spec's, in its order; empty while there is no GpuNode, which is not the same as no grants
 * @param pinned those written on the live pods that are bound here
 */
public record Claims(Optional<List<Grant>> proposed, List<Grant> pinned) {
    /** Those whose pods can start or have started, whatever the agent thinks of them. */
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
