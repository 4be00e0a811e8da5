package dev.berth.operator.placement.filter;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a pod's claims demand of its node. A claim's key is its namespace and its name, with a slash between them.
 *
 * @param rules where the volumes that are already chosen can be reached
 * @param soleClaims the names of its ReadWriteOncePod claims
 * @param unbound the claims for which kube-scheduler will choose a volume, from the smallest to the largest
 * @param drivers the CSI driver of each claim that has one, by the claim's key
 */
public record VolumeNeeds(
        List<NodeRule> rules,
        List<String> soleClaims,
        List<UnboundClaim> unbound,
        Map<String, String> drivers,
        Optional<Catalog> catalog) {
    public static final VolumeNeeds NONE = new VolumeNeeds(List.of(), List.of(), List.of(), Map.of(), Optional.empty());

    /** A claim that waits for its first consumer. */
    public record UnboundClaim(String key, StoragePool pool, VolumeShape shape, Selector labels) {}

    /** The storage of the other pods and of the nodes, as it is now. */
    public interface Catalog {
        VolumeNeeds needsOf(PodInfo pod);

        /** How many volumes of the CSI driver the node can attach. */
        int attachLimit(String node, String driver);
    }

    /** Whether pods on other nodes cannot take what this pod needs. */
    boolean isLocal() {
        return soleClaims.isEmpty() && !mayTakeFreeVolumes();
    }

    boolean mayTakeFreeVolumes() {
        return unbound.stream().anyMatch(claim -> claim.pool.hasFreeVolumes());
    }

    /** It leaves out the claims' keys, so that pods with a claim each can wait in one group. */
    Object signature() {
        return List.of(
                rules,
                soleClaims,
                unbound.stream()
                        .map(claim -> List.of(claim.pool, claim.shape, claim.labels))
                        .toList(),
                drivers.values().stream().sorted().toList());
    }
}
