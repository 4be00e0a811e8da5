package dev.berth.operator.cache;

import dev.berth.adoption.ContainerGpus;
import dev.berth.api.GpuAssignment;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.api.PodRef;
import dev.berth.api.PodRequests;
import dev.berth.operator.placement.filter.Constraints;
import dev.berth.operator.placement.filter.PodInfo;
import dev.berth.request.GpuRequest;
import dev.berth.request.RequestKey;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A pod that Berth has gated.
 *
 * @param typed the request as its annotations spell it
 * @param quotaScopes see {@link QuotaScopes}
 * @param epoch see {@link PodAnnotation#GRANT_EPOCH}
 * @param terminationGrace without the time that the webhook has added for the checkpoint
 */
public record GpuPod(
        PodRef ref,
        String resourceVersion,
        Optional<String> boundTo,
        Phase phase,
        Optional<Instant> deleteBy,
        PodInfo info,
        Optional<GangRef> gang,
        GpuRequest request,
        Map<RequestKey, String> typed,
        ContainerGpus containerGpus,
        Map<String, String> quotaScopes,
        Lineage lineage,
        Scheduling scheduling,
        List<String> finalizers,
        Duration terminationGrace,
        long epoch,
        Optional<GpuAssignment> pin,
        PodRequests requests,
        Optional<Instant> evictionCalledAt,
        Health health)
        implements PodRecord {
    /** An owner reference. */
    public record Owner(
            String apiVersion, String kind, String name, String uid, boolean controller, boolean blockOwnerDeletion) {}

    /**
     * Where the pod comes from.
     *
     * @param owner its controller, or the Job that it has been detached from
     * @param slot pods with equal slots replace each other
     * @param workloadId see {@link PodAnnotation#WORKLOAD_ID}
     * @param replaces see {@link PodAnnotation#REPLACES}
     * @param indexFailures the annotations in which a Job counts the failures of the pod's index, if they are above zero
     */
    public record Lineage(
            Optional<Owner> owner,
            List<Owner> references,
            String slot,
            Optional<String> workloadId,
            Optional<String> replaces,
            Instant createdAt,
            Instant queuedAt,
            Optional<String> specHash,
            Map<String, Integer> indexFailures) {
        public boolean isOwnedBy(String kind) {
            return owner.filter(each -> each.kind.equals(kind)).isPresent();
        }

        public boolean isDetached() {
            return owner.filter(each -> !each.controller).isPresent();
        }
    }

    /**
     * What its spec asks of kube-scheduler.
     *
     * @param classPriority the value of its PriorityClass
     * @param adopted see {@link PodAnnotation#ADOPTED}
     * @param affinityTerms its required node affinity terms as JSON, which the pin must repeat
     * @param claim see {@link PodAnnotation#CLAIM}
     */
    public record Scheduling(
            int classPriority,
            boolean mayPreempt,
            boolean adopted,
            Constraints constraints,
            String affinityTerms,
            List<String> gates,
            Optional<String> claim) {}

    /**
     * What kube-scheduler and the kubelet say of it.
     *
     * @param unschedulable kube-scheduler's reason for not binding it
     * @param disrupted the cluster stopped it, as it does when a node shuts down or runs out of memory
     * @param trouble why a container waits or has failed
     * @param restarts how often its GPU containers have restarted
     * @param finishedAt when the last of its containers that have terminated did so
     */
    public record Health(
            boolean ready,
            Optional<String> unschedulable,
            boolean disrupted,
            Optional<String> trouble,
            boolean restartsOnFailure,
            int restarts,
            Optional<Instant> finishedAt) {}

    public String uid() {
        return ref.uid();
    }

    public boolean gated() {
        return scheduling.gates.contains(Names.SCHEDULING_GATE);
    }

    public boolean namesSignal() {
        return request.signal().isPresent();
    }

    /** Whether its Job would count its end. */
    public boolean isTrackedByJob() {
        return finalizers.contains(Names.JOB_FINALIZER);
    }
}
