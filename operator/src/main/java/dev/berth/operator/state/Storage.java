package dev.berth.operator.state;

import dev.berth.operator.fit.Constraints;
import dev.berth.operator.fit.Footprint;
import dev.berth.operator.fit.NodeRule;
import dev.berth.operator.fit.PodNeeds;
import dev.berth.operator.fit.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Claims by {@code namespace/name}, and volumes and storage classes by name. */
public record Storage(
        Map<String, Claim> claims, Map<String, List<NodeRule>> volumes, Map<String, Provisioner> classes) {
    public record Claim(
            Optional<String> volume,
            String storageClass,
            Optional<String> selectedNode,
            boolean singlePod,
            boolean deleting) {}

    public record Provisioner(boolean waitsForConsumer, List<NodeRule> reach) {}

    /** A claim that keeps the pod from being scheduled anywhere, and what is wrong with it. */
    public Optional<String> obstacle(Footprint pod) {
        for (String name : pod.claims()) {
            Claim claim = claims.get(pod.namespace() + "/" + name);
            if (claim == null || claim.deleting) {
                return Optional.of("PersistentVolumeClaim " + name + " does not exist");
            }
            Provisioner provisioner = classes.get(claim.storageClass);
            if (!claim.volume.map(volumes::containsKey).orElse(provisioner != null && provisioner.waitsForConsumer)) {
                return Optional.of("PersistentVolumeClaim " + name + " is not bound");
            }
        }
        return Optional.empty();
    }

    public PodNeeds needs(Footprint pod, Constraints constraints) {
        List<NodeRule> rules = new ArrayList<>();
        List<String> sole = new ArrayList<>();
        for (String name : pod.claims()) {
            Claim claim = claims.get(pod.namespace() + "/" + name);
            if (claim != null) {
                rules.addAll(claim.volume
                        .map(volume -> volumes.getOrDefault(volume, List.of()))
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
                .or(() -> Optional.ofNullable(classes.get(claim.storageClass)).map(Provisioner::reach))
                .orElse(List.of());
    }
}
