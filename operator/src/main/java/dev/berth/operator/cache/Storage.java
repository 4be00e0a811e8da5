package dev.berth.operator.cache;

import dev.berth.operator.placement.filter.Constraints;
import dev.berth.operator.placement.filter.Footprint;
import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.PodNeeds;
import dev.berth.operator.placement.filter.Selector;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The claims, volumes and storage classes, which decide where a pod can run. */
public final class Storage {
    private final ObjectCache<PersistentVolumeClaim, Claim> claims =
            new ObjectCache<>(PersistentVolumeClaim.class, StorageReaders::claim);
    private final ObjectCache<PersistentVolume, Volume> volumes =
            new ObjectCache<>(PersistentVolume.class, StorageReaders::volume);
    private final ObjectCache<StorageClass, Provisioner> classes =
            new ObjectCache<>(StorageClass.class, StorageReaders::storageClass);

    /** A volume, with the key of the claim that it is bound to. */
    public record Volume(Optional<String> claim, List<NodeRule> reach) {}

    /** A claim. Its key is its namespace and its name, with a slash between them. */
    public record Claim(
            String key,
            Optional<String> volume,
            String storageClass,
            Optional<String> selectedNode,
            boolean singlePod,
            boolean deleting) {}

    public record Provisioner(boolean waitsForConsumer, List<NodeRule> reach) {}

    public ObjectCache<PersistentVolumeClaim, Claim> claims() {
        return claims;
    }

    public ObjectCache<PersistentVolume, Volume> volumes() {
        return volumes;
    }

    public ObjectCache<StorageClass, Provisioner> classes() {
        return classes;
    }

    /** A claim that keeps the pod from being scheduled anywhere, and what is wrong with it. */
    public Optional<String> obstacle(Footprint pod) {
        for (String name : pod.claims()) {
            Claim claim = claims.named(pod.namespace() + "/" + name).orElse(null);
            if (claim == null || claim.deleting) {
                return Optional.of("PersistentVolumeClaim " + name + " does not exist");
            }
            Provisioner provisioner = classes.named(claim.storageClass).orElse(null);
            if (!claim.volume
                    .map(volume -> volumes.named(volume).isPresent())
                    .orElse(provisioner != null && provisioner.waitsForConsumer)) {
                return Optional.of("PersistentVolumeClaim " + name + " is not bound");
            }
        }
        return Optional.empty();
    }

    public PodNeeds needs(Footprint pod, Constraints constraints) {
        List<NodeRule> rules = new ArrayList<>();
        List<String> sole = new ArrayList<>();
        for (String name : pod.claims()) {
            Claim claim = claims.named(pod.namespace() + "/" + name).orElse(null);
            if (claim != null) {
                rules.addAll(claim.volume
                        .map(volume -> volumes.named(volume).map(Volume::reach).orElse(List.of()))
                        .orElseGet(() -> reachOfUnbound(claim)));
                if (claim.singlePod) {
                    sole.add(name);
                }
            }
        }
        return new PodNeeds(pod, constraints, rules, sole);
    }

    private List<NodeRule> reachOfUnbound(Claim claim) {
        return claim.selectedNode
                .map(node -> List.of(new NodeRule(
                        "volume is being made for another node",
                        List.of(new NodeRule.Term(Selector.ALL, Selector.of(Map.of("metadata.name", node)))))))
                .or(() -> classes.named(claim.storageClass).map(Provisioner::reach))
                .orElse(List.of());
    }
}
