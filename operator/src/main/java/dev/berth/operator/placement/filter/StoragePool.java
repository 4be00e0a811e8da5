package dev.berth.operator.placement.filter;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Where the claims of one StorageClass can get a volume. It never changes and equals only itself, so that a pod's needs
 * differ once its class has a new pool, and the pod is tried again.
 */
public final class StoragePool {
    /** A PersistentVolume that no claim has. */
    public record FreeVolume(String name, VolumeShape shape, Map<String, String> labels, NodeRule reach) {}

    /** The largest volume that the provisioner can make for some nodes. */
    public record Capacity(long bytes, NodeRule reach) {
        public static final Capacity UNLIMITED = new Capacity(Long.MAX_VALUE, NodeRule.ANY);
    }

    private final boolean hasFreeVolumes;
    private final NodeIndex<FreeVolume> volumes;
    private final NodeRule provisioning;
    private final NodeIndex<Capacity> capacities;

    /** {@code provisioning} allows the nodes for which the class may make new volumes. */
    public StoragePool(List<FreeVolume> volumes, NodeRule provisioning, List<Capacity> capacities) {
        this.hasFreeVolumes = !volumes.isEmpty();
        this.volumes = new NodeIndex<>(volumes, FreeVolume::reach);
        this.provisioning = provisioning;
        this.capacities = new NodeIndex<>(capacities, Capacity::reach);
    }

    boolean hasFreeVolumes() {
        return hasFreeVolumes;
    }

    /** The volume that kube-scheduler would bind the claim to, which is the smallest that suits it. */
    Optional<FreeVolume> match(VolumeNeeds.UnboundClaim claim, NodeFacts node, Predicate<FreeVolume> taken) {
        return volumes.reachableFrom(node)
                .filter(volume -> volume.shape.satisfies(claim.shape())
                        && claim.labels().matches(volume.labels)
                        && !taken.test(volume))
                .min(Comparator.comparingLong((FreeVolume volume) -> volume.shape.bytes())
                        .thenComparing(FreeVolume::name));
    }

    boolean canProvision(VolumeShape shape, NodeFacts node) {
        return provisioning.allows(node)
                && capacities.reachableFrom(node).anyMatch(capacity -> capacity.bytes >= shape.bytes());
    }
}
