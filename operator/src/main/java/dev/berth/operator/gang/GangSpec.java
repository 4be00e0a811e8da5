package dev.berth.operator.gang;

import dev.berth.operator.cache.GangRef;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What an owner or a PodGroup says about the size of its gang.
 *
 * @param roles empty for a pod group, which does not describe its pods
 * @param minMember how many pods must start together, with those that have no GPU; empty means all the roles' pods
 */
record GangSpec(List<Role> roles, Optional<Integer> minMember) {
    /** How a pod template asks for a GPU. */
    enum Request {
        NONE,
        BERTH,
        /** It asks another scheduler, so its pods are Berth's only in an adopted namespace. */
        ADOPTABLE
    }

    /**
     * The pods that are made from one template.
     *
     * @param stage the owner creates the roles of one stage together, perhaps only after an earlier stage runs
     */
    record Role(String name, int pods, Request request, String stage) {}

    static GangSpec ofPodGroup(int minMember) {
        return new GangSpec(List.of(), Optional.of(minMember));
    }

    /** How many of Berth's pods must start together, given the members that exist. It is at least 1. */
    int gpuPods(List<PodRecord> members, boolean adopted) {
        Set<String> presentRoles = new HashSet<>();
        Set<String> gpuRoles = new HashSet<>();
        Map<String, Integer> unmanaged = new HashMap<>();
        for (PodRecord member : members) {
            String role = member.gang().map(GangRef::role).orElse("");
            presentRoles.add(role);
            if (member instanceof GpuPod) {
                gpuRoles.add(role);
            } else if (member.live() || member.phase() == PodRecord.Phase.Succeeded) {
                unmanaged.merge(role, 1, Integer::sum);
            }
        }
        if (roles.isEmpty()) {
            return Math.max(1, minMember.orElse(1) - unmanaged.getOrDefault("", 0));
        }
        Set<String> stages = roles.stream()
                .filter(role -> presentRoles.contains(role.name))
                .map(Role::stage)
                .collect(Collectors.toSet());
        long gpuPods = 0;
        long otherPods = 0;
        for (Role role : roles) {
            // A member knows better than its template, which a webhook or a LimitRange may have added to.
            boolean gated = gpuRoles.contains(role.name)
                    || (!unmanaged.containsKey(role.name)
                            && (role.request == Request.BERTH || (adopted && role.request == Request.ADOPTABLE)));
            int counted = gated && stages.contains(role.stage)
                    ? Math.max(0, role.pods - unmanaged.getOrDefault(role.name, 0))
                    : 0;
            gpuPods += counted;
            otherPods += role.pods - counted;
        }
        long needed = minMember.isPresent() ? Math.min(gpuPods, minMember.get() - otherPods) : gpuPods;
        return Math.clamp(needed, 1, Integer.MAX_VALUE);
    }
}
