package dev.berth.operator.gang;

import dev.berth.api.DisruptionCause;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A gang's pods, sorted by where they stand. Each list has the lowest ranks first.
 *
 * @param pinned ungated, and neither ended nor deleted
 * @param granted gated, with a grant that is proposed or accepted
 * @param accepted how many of those the agents have accepted
 * @param gated all the gated pods that are not deleted
 * @param needed how many pods must hold grants together. It leaves out the members that have succeeded
 */
record GangMembers(List<GpuPod> pinned, List<GpuPod> granted, int accepted, List<GpuPod> gated, int needed) {
    static final Comparator<GpuPod> BY_RANK = Comparator.comparingInt(
                    (GpuPod pod) -> pod.gang().orElseThrow().rank())
            .thenComparing(pod -> pod.lineage().queuedAt())
            .thenComparing(GpuPod::uid);

    /** The pods that form the minimum, as far as they hold grants. */
    List<GpuPod> essential() {
        return Stream.concat(pinned.stream(), granted.stream()).limit(needed).toList();
    }

    Set<String> extras() {
        return Stream.concat(pinned.stream(), granted.stream())
                .skip(needed)
                .map(GpuPod::uid)
                .collect(Collectors.toSet());
    }

    /** Whether the whole gang is on its way out, and not just single members. */
    boolean isStopping() {
        return essential().stream()
                .flatMap(pod -> pod.requests().eviction().stream())
                .anyMatch(request ->
                        request.cause() == DisruptionCause.Preempted || request.cause() == DisruptionCause.GangStopped);
    }

    /** The pinned pods that are to stay. */
    List<GpuPod> staying() {
        return isStopping()
                ? List.of()
                : pinned.stream()
                        .filter(pod -> pod.requests().eviction().isEmpty())
                        .toList();
    }

    /** A pod that is still pulling its image is starting as it should, however long that takes. */
    static boolean hasStarted(GpuPod pod) {
        return pod.phase() == PodRecord.Phase.Running
                || (pod.boundTo().isPresent() && pod.health().trouble().isEmpty());
    }
}
