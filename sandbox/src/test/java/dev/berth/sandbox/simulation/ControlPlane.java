package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** The small controllers of Kubernetes: the scheduler, ReplicaSets, garbage collection and the pod collector. */
final class ControlPlane {
    static final String OUT_OF_SERVICE = "node.kubernetes.io/out-of-service";

    private final World world;
    private final ObjectStore store;
    private int podsCreated;

    ControlPlane(World world) {
        this.world = world;
        this.store = world.store;
    }

    void start() {
        JobController jobs = new JobController(world, this);
        world.onChange(Set.of(Kind.Pod, Kind.Node), this::bindPods);
        world.onChange(Set.of(Kind.Pod, Kind.Node), this::collectPods);
        world.onChange(Set.of(Kind.Pod, Kind.Job), jobs::sync);
        world.onChange(Set.of(Kind.Pod, Kind.ReplicaSet), this::syncReplicaSets);
        world.onChange(Set.of(Kind.Pod, Kind.PodDisruptionBudget), () -> DisruptionController.sync(store));
        world.onChange(Set.of(Kind.Pod, Kind.Job, Kind.ReplicaSet, Kind.GpuWorkload), this::collectGarbage);
        // A pod is refused while the operator's webhook is down, so the controllers try again.
        world.time.every(2 * Timeline.SECOND, () -> {
            if (world.api.isUp()) {
                jobs.sync();
                syncReplicaSets();
            }
        });
    }

    void createPod(String actor, ApiObject owner, Consumer<ObjectNode> edit) {
        ObjectNode pod = Kind.Pod.named(owner.namespace(), owner.name() + "-" + ++podsCreated);
        Patches.merge(pod, owner.spec().path("template"));
        pod.withArray("/metadata/ownerReferences")
                .addObject()
                .put("apiVersion", owner.kind().apiVersion())
                .put("kind", owner.kind().name())
                .put("name", owner.name())
                .put("uid", owner.uid())
                .put("controller", true)
                .put("blockOwnerDeletion", true);
        edit.accept(pod);
        world.api.create(actor, Kind.Pod, pod, false);
    }

    /** The active pods of a controller, with those that it would delete first at the front. */
    List<ApiObject> activePods(ApiObject owner) {
        return store.list(Kind.Pod).stream()
                .filter(pod -> pod.active() && pod.isControlledBy(owner))
                .sorted(Comparator.comparing((ApiObject pod) -> !pod.nodeName().isEmpty())
                        .thenComparing(pod -> pod.hasCondition("Ready")))
                .toList();
    }

    private void bindPods() {
        for (ApiObject pod : store.list(Kind.Pod)) {
            if (pod.active() && !pod.gated() && pod.nodeName().isEmpty()) {
                String node =
                        pod.spec().findPath("matchFields").at("/0/values/0").asText();
                boolean fits = store.get(Kind.Node, node)
                        .orElseThrow()
                        .spec()
                        .path("taints")
                        .isEmpty();
                store.update("scheduler", pod, json -> {
                    json.withObjectProperty("status").remove("conditions");
                    Kubelet.setCondition(json, "PodScheduled", fits);
                    if (fits) {
                        json.withObjectProperty("spec").put("nodeName", node);
                    } else {
                        json.withObject("/status/conditions/0")
                                .put("reason", "Unschedulable")
                                .put("message", "The node has a taint.");
                    }
                });
            }
        }
    }

    /** Fails and removes the pods that no kubelet will stop. */
    private void collectPods() {
        for (ApiObject pod : store.list(Kind.Pod)) {
            boolean outOfService = store.get(Kind.Node, pod.nodeName())
                    .filter(node -> node.spec().findValuesAsText("key").contains(OUT_OF_SERVICE))
                    .isPresent();
            if (outOfService || (pod.deleting() && pod.nodeName().isEmpty())) {
                if (outOfService && pod.active()) {
                    world.pod(pod).disruptedByOthers = true;
                    store.update("pod-gc", pod, json -> Kubelet.setCondition(json, "DisruptionTarget", true));
                    store.delete("pod-gc", pod);
                }
                if (!pod.ended()) {
                    store.update(
                            "pod-gc",
                            pod,
                            json -> json.withObjectProperty("status").put("phase", "Failed"));
                }
                store.delete("pod-gc", pod, 0);
            }
        }
    }

    private void syncReplicaSets() {
        for (ApiObject set : store.list(Kind.ReplicaSet)) {
            List<ApiObject> active = activePods(set);
            int excess = active.size() - set.spec().path("replicas").asInt();
            active.stream().limit(Math.max(0, excess)).forEach(pod -> store.delete("replicaset", pod));
            for (int missing = -excess; missing > 0; missing--) {
                createPod("replicaset", set, _ -> {});
            }
        }
    }

    private void collectGarbage() {
        for (ApiObject pod : store.list(Kind.Pod)) {
            if (!pod.deleting()
                    && pod.owners().findAny().isPresent()
                    && pod.owners().noneMatch(owner -> exists(pod, owner))) {
                store.delete("gc", pod);
            }
        }
    }

    private boolean exists(ApiObject dependent, JsonNode owner) {
        Kind kind = Kind.valueOf(owner.path("kind").asText());
        return store.get(
                        kind,
                        ApiObject.key(
                                kind == Kind.Node ? "" : dependent.namespace(),
                                owner.path("name").asText()))
                .filter(found -> found.uid().equals(owner.path("uid").asText()))
                .isPresent();
    }
}
