package dev.berth.operator.workload.jobs;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.DisruptionCause;
import dev.berth.api.Names;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.JobRecord;
import dev.berth.operator.cache.NodeRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * All that Berth knows of how the Job controller counts pods.
 *
 * <p>No public API keeps a Job from counting an exit 0 as a completion, so Berth removes the pod's tracking finalizer.
 * That is the one use of the controller's internals. A {@code podFailurePolicy}, and the restart count under {@code
 * restartPolicy: OnFailure}, look at every pod that the Job controls, so such a pod is also detached from its Job.
 */
public final class JobAccounting {
    private final ClusterCache cache;

    public JobAccounting(ClusterCache cache) {
        this.cache = cache;
    }

    /** Whether a request that is written now has to keep a Job from counting the pod's exit. */
    public static boolean needsHiding(GpuPod pod) {
        return pod.isTrackedByJob() || pod.requests().jobFinalizerRemoved();
    }

    /** Adds to the patch what keeps the pod's Job from counting anything that the pod does. */
    public void hide(GpuPod pod, ObjectNode patch) {
        setFinalizer(pod, patch, false);
        GpuPod.Owner job = pod.lineage()
                .owner()
                .filter(owner -> owner.controller() && owner.kind().equals("Job"))
                .orElse(null);
        NodeRecord node =
                pod.pin().flatMap(pin -> cache.nodes().named(pin.node())).orElse(null);
        if (job != null
                && node != null
                && (pod.health().restartsOnFailure()
                        || cache.jobs()
                                .withUid(job.uid())
                                .map(JobRecord::hasFailurePolicy)
                                .orElse(true))) {
            // The Job stays an owner. The Node becomes the controller, since the Job would adopt a pod that has none.
            List<GpuPod.Owner> owners =
                    new ArrayList<>(withController(pod.lineage().references(), job, false));
            owners.add(new GpuPod.Owner("v1", "Node", node.facts().name(), node.uid(), true, false));
            patch.withObject("/metadata").putPOJO("ownerReferences", owners);
        }
    }

    /** Whether the pod's Job has ended, or was deleted, while the pod was detached. The Job could not stop it then. */
    public boolean isAbandoned(GpuPod pod) {
        return pod.requests().jobFinalizerRemoved()
                && (pod.lineage().isOwnedBy("Node")
                        || (pod.lineage().isDetached()
                                && pod.lineage()
                                        .owner()
                                        .flatMap(job -> cache.jobs().withUid(job.uid()))
                                        .filter(JobRecord::finished)
                                        .isPresent()));
    }

    /** Whether this UID is of a Job in which no work is skipped if one success is counted twice. */
    public boolean canCountTwice(Optional<String> jobUid) {
        return jobUid.flatMap(cache.jobs()::withUid)
                .filter(job -> !job.addsUpSuccesses())
                .isPresent();
    }

    /** A Job hands an index's failure counts on only from a pod that it has counted, so Berth does so for a hidden one. */
    public static void carryIndexFailures(GpuPod replacement, Map<String, Integer> counts, ObjectNode patch) {
        counts.forEach((key, count) -> patch.withObject("/metadata/annotations")
                .put(
                        key,
                        Integer.toString(Math.max(
                                count, replacement.lineage().indexFailures().getOrDefault(key, 0)))));
    }

    /** Adds to the patch what undoes {@link #hide}. */
    public static void reveal(GpuPod pod, ObjectNode patch) {
        // The Job controller would never remove its finalizer from a pod that something else controls.
        setFinalizer(pod, patch, !pod.lineage().isOwnedBy("Node"));
        pod.lineage()
                .owner()
                .filter(_ -> pod.lineage().isDetached())
                .ifPresent(job -> patch.withObject("/metadata")
                        .putPOJO(
                                "ownerReferences",
                                withController(
                                        pod.lineage().references().stream()
                                                .filter(owner -> !owner.controller())
                                                .toList(),
                                        job,
                                        true)));
    }

    /**
     * Adds to a status patch what makes the Job count one failure, against whichever limit it has. The pod that overran
     * is hidden, because it may exit 0 on its signal. Its replacement, which has not started, fails in its place.
     */
    public static void failInsteadOfOverrun(ObjectNode statusPatch, String detail) {
        endUnscheduled(statusPatch, "Failed")
                .put("reason", DisruptionCause.VramOverrun.name())
                .put(
                        "message",
                        "This pod did not run. It counts as the failure of the pod before it, which overran its grant. "
                                + detail);
    }

    /**
     * Adds to a status patch what makes the Job count one success. A pod that finished while it was hidden cannot be
     * revealed once it has been deleted, so its replacement, which has not started, succeeds in its place.
     */
    public static void succeedInsteadOfDeleted(ObjectNode statusPatch) {
        endUnscheduled(statusPatch, "Succeeded")
                .put("reason", "AlreadyFinished")
                .put(
                        "message",
                        "This pod did not run. The pod before it finished, and was deleted before its Job had counted it.");
    }

    /** Returns the status. The pod's condition is removed, or else kubectl would go on showing it as SchedulingGated. */
    private static ObjectNode endUnscheduled(ObjectNode statusPatch, String phase) {
        return statusPatch.withObject("/status").putNull("conditions").put("phase", phase);
    }

    private static void setFinalizer(GpuPod pod, ObjectNode patch, boolean present) {
        ArrayNode finalizers = patch.withArray("/metadata/finalizers");
        pod.finalizers().stream()
                .filter(name -> !name.equals(Names.JOB_FINALIZER))
                .forEach(finalizers::add);
        if (present) {
            finalizers.add(Names.JOB_FINALIZER);
        }
    }

    private static List<GpuPod.Owner> withController(List<GpuPod.Owner> owners, GpuPod.Owner job, boolean controller) {
        return owners.stream()
                .map(owner -> owner.equals(job)
                        ? new GpuPod.Owner(
                                job.apiVersion(),
                                job.kind(),
                                job.name(),
                                job.uid(),
                                controller,
                                job.blockOwnerDeletion())
                        : owner)
                .toList();
    }
}
