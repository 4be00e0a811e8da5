package dev.berth.operator.placement.filter;

import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The volume filters for one pod. kube-scheduler chooses volumes only after the pod is ungated, so this also counts the
 * volumes that it will give to the pods that are on their way to a node.
 */
final class VolumeCheck {
    /** Where an unbound claim will be usable once this pod is bound. */
    private record Binding(String podId, NodeRule reach) {}

    private final VolumeNeeds needs;
    private final NodeOccupancy occupancy;
    private final List<AssignedPod> soleClaimUsers;
    private final Map<String, Binding> bindingsByClaim = new HashMap<>();
    private final Map<String, String> podsByVolume = new HashMap<>();

    VolumeCheck(PodNeeds pod, NodeOccupancy occupancy) {
        this.needs = pod.volumes();
        this.occupancy = occupancy;
        this.soleClaimUsers = needs.soleClaims().isEmpty() ? List.of() : usersOf(pod.info(), needs.soleClaims());
        if (needs.mayTakeFreeVolumes()) {
            occupancy.pods(other -> !other.claims().isEmpty()).forEach(this::assumeBound);
        } else if (!needs.unbound().isEmpty()) {
            usersOf(pod.info(), pod.info().claims()).forEach(this::assumeBound);
        }
    }

    /** What rules the node out, whoever is on it. */
    Optional<String> mismatch(NodeFacts node) {
        return findsVolumes(node, _ -> true) ? Optional.empty() : Optional.of("no volume for a claim");
    }

    Optional<String> conflict(NodeFacts node, Predicate<String> absent) {
        for (AssignedPod user : soleClaimUsers) {
            if (!absent.test(user.id())) {
                return Optional.of("a ReadWriteOncePod volume is in use");
            }
        }
        if (!findsVolumes(node, absent)) {
            return Optional.of("no volume for a claim");
        }
        return canAttach(node, absent) ? Optional.empty() : Optional.of("too many volumes are attached");
    }

    private List<AssignedPod> usersOf(PodInfo pod, List<String> claims) {
        return occupancy.pods(
                other -> other.namespace().equals(pod.namespace()) && !Collections.disjoint(other.claims(), claims));
    }

    private void assumeBound(AssignedPod pod) {
        NodeFacts node = occupancy.node(pod.node()).orElse(null);
        for (VolumeNeeds.UnboundClaim claim : needsOf(pod).unbound()) {
            if (node != null && !bindingsByClaim.containsKey(claim.key())) {
                Optional<StoragePool.FreeVolume> volume =
                        claim.pool().match(claim, node, each -> podsByVolume.containsKey(each.name()));
                volume.ifPresent(each -> podsByVolume.put(each.name(), pod.id()));
                NodeRule reach =
                        volume.map(StoragePool.FreeVolume::reach).orElseGet(() -> NodeRule.onlyNode("", node.name()));
                bindingsByClaim.put(claim.key(), new Binding(pod.id(), reach));
            }
        }
    }

    private boolean findsVolumes(NodeFacts node, Predicate<String> absent) {
        if (needs.unbound().isEmpty()) {
            return true;
        }
        Set<String> chosen = new HashSet<>();
        Predicate<StoragePool.FreeVolume> taken = volume -> {
            String pod = podsByVolume.get(volume.name());
            return chosen.contains(volume.name()) || (pod != null && !absent.test(pod));
        };
        for (VolumeNeeds.UnboundClaim claim : needs.unbound()) {
            Binding binding = bindingsByClaim.get(claim.key());
            if (binding != null && !absent.test(binding.podId)) {
                if (!binding.reach.allows(node)) {
                    return false;
                }
            } else {
                Optional<StoragePool.FreeVolume> volume = claim.pool().match(claim, node, taken);
                volume.ifPresent(each -> chosen.add(each.name()));
                if (volume.isEmpty() && !claim.pool().canProvision(claim.shape(), node)) {
                    return false;
                }
            }
        }
        return true;
    }

    /** A volume that is attached already needs no room, even on a node that is over its limit. */
    private boolean canAttach(NodeFacts node, Predicate<String> absent) {
        if (needs.drivers().isEmpty()) {
            return true;
        }
        Map<String, String> drivers = new HashMap<>();
        for (AssignedPod pod : occupancy.on(node)) {
            if (!absent.test(pod.id())) {
                drivers.putAll(needsOf(pod).drivers());
            }
        }
        Set<String> growing = new HashSet<>();
        needs.drivers().forEach((claim, driver) -> {
            if (drivers.put(claim, driver) == null) {
                growing.add(driver);
            }
        });
        return growing.stream()
                .allMatch(driver -> Collections.frequency(drivers.values(), driver)
                        <= needs.catalog().orElseThrow().attachLimit(node.name(), driver));
    }

    private VolumeNeeds needsOf(AssignedPod pod) {
        return needs.catalog().orElseThrow().needsOf(pod.info());
    }
}
