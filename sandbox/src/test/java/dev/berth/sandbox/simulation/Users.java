package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.Names;
import dev.berth.api.RequestedCheckpoint;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;

/** The people who use the cluster. They write straight to the store, except where a webhook has a say. */
final class Users {
    static final List<String> NAMESPACES =
            List.of("vision", "speech", FakeApiServer.WEBHOOK_NAMESPACE, FakeApiServer.QUOTA_NAMESPACE);
    private static final List<Kind> KINDS = List.of(
            Kind.GpuWorkload,
            Kind.GpuWorkload,
            Kind.GpuWorkload,
            Kind.Job,
            Kind.Job,
            Kind.Job,
            Kind.ReplicaSet,
            Kind.Pod);

    private final World world;
    private final Timeline time;
    private final ObjectStore store;

    Users(World world) {
        this.world = world;
        this.time = world.time;
        this.store = world.store;
    }

    /** Plans all that users do until this time. Each seed leaves out some kinds of action, so that others stand out. */
    void plan(int until) {
        for (int count = time.between(10, 20); count > 0; count--) {
            world.whenApiIsUp(time.between(0, until), this::submitRandom);
        }
        List<Runnable> actions = List.of(
                this::suspend,
                this::edit,
                this::deleteSubmission,
                this::deletePod,
                this::requestCheckpoint,
                this::requestCheckpoint,
                this::evict,
                this::scale,
                this::drainGpu);
        for (Runnable action : actions) {
            for (int count = time.chance(60) ? time.between(1, 4) : 0; count > 0; count--) {
                world.whenApiIsUp(time.between(0, until), action);
            }
        }
        if (time.chance(50)) {
            int delay = time.pick(List.of(20, 500, 5000));
            store.listen(change -> {
                if (change.after().kind() == Kind.Pod
                        && change.after().ended()
                        && !change.after().deleting()) {
                    world.whenApiIsUp(time.between(0, delay), () -> cleanUp(change.after()));
                }
            });
        }
    }

    /** Submits a short job that takes almost no memory and can preempt nothing. */
    void submitSmall() {
        submit(new Submission(time.pick(List.of(Kind.GpuWorkload, Kind.Job)), "vision", nextName("small")));
    }

    void deleteServices() {
        world.submissions.values().stream()
                .filter(each -> each.kind == Kind.ReplicaSet)
                .forEach(this::delete);
    }

    private void submitRandom() {
        String namespace = time.chance(85) ? NAMESPACES.get(time.between(0, 1)) : NAMESPACES.get(time.between(2, 3));
        Kind kind = NAMESPACES.indexOf(namespace) < 2 ? time.pick(KINDS) : Kind.GpuWorkload;
        Submission submission =
                Submission.random(time, kind, namespace, nextName(kind.name().toLowerCase(Locale.ROOT)));
        submission.gpus =
                Math.min(submission.gpus, world.machines.getFirst().gpus.size());
        if (world.hasGangs && kind == Kind.Job && time.chance(70)) {
            makeGang(submission);
        }
        if (world.hasFreezing && time.chance(60)) {
            submission.freezes = true;
            submission.checkpointFails = time.chance(15);
            submission.preemptible |= kind == Kind.Pod;
        }
        if (!submission.preemptible && world.teams.enabled) {
            // Such work must fit in its queue's guarantee of one GPU.
            submission.gpus = 1;
        }
        submit(submission);
    }

    /** Every gang fits on two GPUs. */
    private void makeGang(Submission job) {
        job.isGang = true;
        job.gpus = 1;
        job.preemptible |= world.teams.enabled;
        for (int size = job.vramMiB <= 7 * 1024 ? time.between(2, 3) : 2; job.works.size() < size; ) {
            job.works.add(new Work(job));
        }
    }

    private String nextName(String prefix) {
        return prefix + (char) ('a' + world.submissions.size() / 26) + (char) ('a' + world.submissions.size() % 26);
    }

    private void submit(Submission submission) {
        world.submissions.put(submission.name, submission);
        world.trace.add(World.USER, "submits " + submission);
        submission.deleted = !world.api
                .create(World.USER, submission.kind, Manifests.of(submission), false)
                .ok();
        if (submission.hasBudget) {
            store.create(World.USER, Kind.PodDisruptionBudget, Manifests.budget(submission));
        }
    }

    private void suspend() {
        pickWanted(Kind.GpuWorkload, Kind.Job).ifPresent(submission -> {
            world.count(Occurrence.Suspension);
            setSuspended(submission, true);
            world.whenApiIsUp(
                    time.chance(30) ? time.seconds(0, 3) : time.seconds(3, 40), () -> setSuspended(submission, false));
        });
    }

    private void setSuspended(Submission submission, boolean suspended) {
        submission.suspended = suspended;
        editSpec(submission, spec -> spec.put("suspend", suspended));
    }

    private void edit() {
        pickWanted(Kind.GpuWorkload).ifPresent(submission -> {
            submission.setPriority(time.between(0, 3));
            editSpec(submission, spec -> spec.put("priority", submission.priority));
        });
    }

    private void scale() {
        pickWanted(Kind.ReplicaSet).ifPresent(submission -> {
            submission.replicas = time.between(0, 3);
            editSpec(submission, spec -> spec.put("replicas", submission.replicas));
        });
    }

    private void deleteSubmission() {
        pickWanted(Kind.GpuWorkload, Kind.Job, Kind.ReplicaSet).ifPresent(this::delete);
    }

    private void delete(Submission submission) {
        submission.deleted = true;
        store.get(submission.kind, submission.key()).ifPresent(object -> store.delete(World.USER, object));
    }

    private void deletePod() {
        time.pickAny(world.pods().filter(pod -> pod.latest.active())).ifPresent(pod -> {
            pod.disruptedByOthers = true;
            store.delete(World.USER, pod.latest);
        });
    }

    private void cleanUp(ApiObject pod) {
        if (store.current(pod).filter(found -> !found.deleting()).isPresent()) {
            world.count(Occurrence.CleanUp);
            store.delete(World.USER, pod);
        }
    }

    private void requestCheckpoint() {
        pickRunning()
                .ifPresent(pod -> store.list(Kind.GpuWorkload).stream()
                        .filter(workload -> pod.latest.isControlledBy(workload)
                                || workload.label(Names.MIRROR_LABEL).equals(pod.latest.uid()))
                        .forEach(workload -> store.update(
                                World.USER,
                                workload,
                                json -> json.withObject("/metadata/annotations")
                                        .put(
                                                RequestedCheckpoint.ANNOTATION,
                                                RequestedCheckpoint.id(pod.latest.uid(), "at" + time.now())))));
    }

    private void evict() {
        pickRunning().ifPresent(pod -> {
            world.count(Occurrence.Eviction);
            pod.disruptedByOthers = true;
            evict(pod, time.between(1, 8));
        });
    }

    /** Tries again after a refusal, as {@code kubectl drain} does until its user gives up. */
    private void evict(PodHistory pod, int tries) {
        ObjectNode eviction = Kind.Pod.named(pod.latest.namespace(), pod.latest.name())
                .put("apiVersion", "policy/v1")
                .put("kind", "Eviction");
        Request request =
                new Request("POST", Kind.Pod, pod.latest.namespace(), pod.latest.name(), "eviction", false, eviction);
        world.api.serve(World.USER, request, response -> {
            world.trace.add(World.USER, request + " -> " + response.code());
            if (response.code() == 429 && tries > 1) {
                world.whenApiIsUp(5 * Timeline.SECOND, () -> evict(pod, tries - 1));
            }
        });
    }

    private void drainGpu() {
        Machine machine = time.pick(world.machines);
        String gpu = time.pick(machine.gpus);
        int duration = time.seconds(2, 30);
        world.noteFault(time.now() + duration);
        editGpuNode(machine, spec -> spec.putArray("drainedGpus").add(gpu));
        world.whenApiIsUp(duration, () -> endDrain(machine));
        // An operator that missed the end of the drain restores it with a deleted GpuNode, and the user ends it again.
        store.listen(change -> {
            if (change.before() == null && change.after().spec().has("drainedGpus")) {
                world.whenApiIsUp(duration, () -> endDrain(machine));
            }
        });
    }

    private void endDrain(Machine machine) {
        world.noteFault(time.now());
        editGpuNode(machine, spec -> spec.remove("drainedGpus"));
    }

    private void editGpuNode(Machine machine, Consumer<ObjectNode> edit) {
        store.get(Kind.GpuNode, machine.name)
                .ifPresent(
                        node -> store.update(World.USER, node, json -> edit.accept(json.withObjectProperty("spec"))));
    }

    private void editSpec(Submission submission, Consumer<ObjectNode> edit) {
        store.get(submission.kind, submission.key())
                .ifPresent(object ->
                        store.update(World.USER, object, json -> edit.accept(json.withObjectProperty("spec"))));
    }

    private Optional<Submission> pickWanted(Kind... kinds) {
        return time.pickAny(world.submissions.values().stream()
                .filter(each -> each.wanted() && List.of(kinds).contains(each.kind)));
    }

    private Optional<PodHistory> pickRunning() {
        return time.pickAny(world.pods().filter(pod -> pod.latest.active() && pod.isRunning()));
    }
}
