package dev.berth.sandbox.simulation;

import dev.berth.api.Names;
import java.util.List;
import java.util.function.Predicate;

/**
 * The Job controller of Kubernetes 1.34, for Jobs that run all their completions at once. It counts a pod only while
 * the pod has the tracking finalizer, but a podFailurePolicy and the OnFailure limit look at every controlled pod.
 */
final class JobController {
    private static final String ACTOR = "job";

    private final World world;
    private final ObjectStore store;
    private final ControlPlane controlPlane;

    JobController(World world, ControlPlane controlPlane) {
        this.world = world;
        this.store = world.store;
        this.controlPlane = controlPlane;
    }

    static boolean isFinished(ApiObject job) {
        return job.hasCondition("Complete") || job.hasCondition("Failed");
    }

    void sync() {
        List<ApiObject> jobs =
                store.list(Kind.Job).stream().filter(job -> !isFinished(job)).toList();
        for (ApiObject pod : store.list(Kind.Pod)) {
            boolean ofAnotherKind = pod.controller()
                    .filter(owner -> !owner.path("kind").asText().equals("Job"))
                    .isPresent();
            if (pod.hasJobFinalizer() && !ofAnotherKind && jobs.stream().noneMatch(pod::isControlledBy)) {
                removeFinalizer(pod);
            }
        }
        jobs.forEach(this::sync);
    }

    private void sync(ApiObject job) {
        Submission submission = world.submissions.get(job.name());
        List<ApiObject> pods = store.list(Kind.Pod).stream()
                .filter(pod -> pod.isControlledBy(job))
                .toList();
        int failed = job.status().path("failed").asInt() + countEnds(submission, pods);
        int succeeded =
                (int) submission.works.stream().filter(work -> work.counted).count();
        boolean fails = failed > submission.backoffLimit
                || exceedsRestarts(submission, pods)
                || matchesFailJob(submission, pods);
        boolean suspended = job.spec().path("suspend").asBoolean();
        List<ApiObject> active = controlPlane.activePods(job);
        for (int index = 0; index < submission.works.size(); index++) {
            Work work = submission.works.get(index);
            Predicate<ApiObject> ofWork = pod -> world.pod(pod).work == work;
            List<ApiObject> own = active.stream().filter(ofWork).toList();
            int wanted = fails || suspended || work.counted ? 0 : 1;
            own.stream().limit(Math.max(0, own.size() - wanted)).forEach(pod -> {
                removeFinalizer(pod);
                store.delete(ACTOR, pod);
            });
            boolean awaitsEnd = submission.hasFailurePolicy && pods.stream().anyMatch(ofWork.and(pod -> !pod.ended()));
            if (own.size() < wanted && !awaitsEnd) {
                createPod(job, submission, index);
            }
        }
        store.update(ACTOR, job, json -> {
            json.withObjectProperty("status").put("failed", failed).put("succeeded", succeeded);
            if (fails || succeeded == submission.works.size()) {
                Kubelet.setCondition(json, fails ? "Failed" : "Complete", true);
            }
        });
    }

    /** Counts the pods that have ended, and returns how many of them failed. */
    private int countEnds(Submission submission, List<ApiObject> pods) {
        int failed = 0;
        for (ApiObject pod : pods) {
            if (pod.hasJobFinalizer() && (pod.succeeded() || hasFailed(submission, pod))) {
                if (pod.succeeded()) {
                    world.pod(pod).work.counted = true;
                } else {
                    failed++;
                }
                removeFinalizer(pod);
            }
        }
        return failed;
    }

    /** Without a podFailurePolicy a pod counts as failed as soon as it is being deleted. */
    private static boolean hasFailed(Submission submission, ApiObject pod) {
        return !pod.succeeded() && (pod.ended() || (pod.deleting() && !submission.hasFailurePolicy));
    }

    private static boolean exceedsRestarts(Submission submission, List<ApiObject> pods) {
        int restarts = pods.stream()
                .filter(pod -> !pod.ended())
                .mapToInt(pod ->
                        pod.status().at("/containerStatuses/0/restartCount").asInt())
                .sum();
        return submission.restartsOnFailure && restarts >= Math.max(1, submission.backoffLimit);
    }

    /** The one rule of a simulated podFailurePolicy fails the Job on any exit code but 0. */
    private static boolean matchesFailJob(Submission submission, List<ApiObject> pods) {
        return submission.hasFailurePolicy
                && pods.stream()
                        .anyMatch(pod -> hasFailed(submission, pod)
                                && pod.status().findPath("exitCode").asInt() != 0);
    }

    private void createPod(ApiObject job, Submission submission, int index) {
        controlPlane.createPod(ACTOR, job, pod -> {
            pod.withArray("/metadata/finalizers").add(Names.JOB_FINALIZER);
            if (submission.works.size() > 1) {
                pod.withObject("/metadata/annotations").put(Submission.INDEX, Integer.toString(index));
                pod.withObject("/metadata/labels").put(Submission.INDEX, Integer.toString(index));
            }
        });
    }

    private void removeFinalizer(ApiObject pod) {
        store.update(ACTOR, pod, json -> json.withObjectProperty("metadata").remove("finalizers"));
    }
}
