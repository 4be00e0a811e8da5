package dev.berth.operator.workload;

import dev.berth.api.DisruptionCause;
import dev.berth.api.FreezeReport;
import dev.berth.api.GrantAnswer;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.TrackedGrant;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.filter.Constraints;
import dev.berth.operator.placement.filter.PodInfo;
import dev.berth.operator.placement.filter.PodNeeds;
import dev.berth.operator.placement.filter.Resources;
import dev.berth.operator.placement.filter.Toleration;
import dev.berth.operator.placement.filter.VolumeNeeds;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Says which frozen pods wait for their memory, and what they ask the scheduler for. */
record ThawRules(ClusterCache cache, GrantTracker grants) {
    /** A frozen pod has its place on its node already, so no taint and no other resource can keep it out. */
    private static final Constraints TOLERATES_ALL = new Constraints(
            List.of(),
            List.of(new Toleration("", "Exists", "", "")),
            List.of(),
            List.of(),
            Constraints.Preferences.NONE);

    /** Returns the pod's grant if the pod is frozen and wants to go on. */
    Optional<TrackedGrant> awaitingThaw(GpuPod pod) {
        return pod.request().freezes()
                        && pod.live()
                        && pod.requests().eviction().isEmpty()
                ? grants.inForceFor(pod.uid())
                        .filter(grant -> grant.frozen() && !cache.isSuspended(pod) && !staysIdle(pod, grant))
                : Optional.empty();
    }

    /** It keeps the age that it had in the queue. Its key is its pod's, so it never meets its own replacement. */
    PendingWorkload toPending(GpuPod pod, TrackedGrant grant, Workload workload) {
        return new PendingWorkload(
                pod.uid(),
                pod.ref(),
                new QueueOrder(cache.priorityOf(pod), workload.queuedAt(), pod.uid()),
                cache.rankOf(pod),
                GpuRequirement.of(grant.grant()),
                new PodNeeds(PodInfo.of(pod.ref().namespace(), Resources.NONE), TOLERATES_ALL, VolumeNeeds.NONE),
                pod.scheduling().mayPreempt(),
                cache.isPreemptible(pod) && cache.budgetsOver(pod).isEmpty(),
                true,
                Map.of(),
                Optional.empty());
    }

    /** Whether the pod was frozen for being idle, and has been neither used nor resumed since. */
    private boolean staysIdle(GpuPod pod, TrackedGrant grant) {
        if (grant.freeze().request().orElseThrow().cause() != DisruptionCause.Idle) {
            return false;
        }
        Optional<String> idleSince = grant.answer().map(GrantAnswer::idleSince);
        return grant.answer().isEmpty()
                || (idleSince.isPresent()
                        && grant.report().filter(FreezeReport::used).isEmpty()
                        && cache.workloadsOf(pod.uid()).stream()
                                .noneMatch(workload -> workload.resumeRequest().equals(idleSince)));
    }
}
