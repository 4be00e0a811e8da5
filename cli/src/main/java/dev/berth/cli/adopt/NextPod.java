package dev.berth.cli.adopt;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.cli.text.Json;
import dev.berth.request.RequestKey;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The pod that a workload would create next. */
record NextPod(String kind, String name, ObjectNode pod) {
    /** The kinds that describe a pod. A controller comes before the kinds that it controls. */
    enum Kind {
        Deployment("/apis/apps/v1", "deployments", "/spec/template"),
        StatefulSet("/apis/apps/v1", "statefulsets", "/spec/template"),
        DaemonSet("/apis/apps/v1", "daemonsets", "/spec/template"),
        CronJob("/apis/batch/v1", "cronjobs", "/spec/jobTemplate/spec/template"),
        Job("/apis/batch/v1", "jobs", "/spec/template"),
        ReplicaSet("/apis/apps/v1", "replicasets", "/spec/template"),
        ReplicationController("/api/v1", "replicationcontrollers", "/spec/template"),
        Pod("/api/v1", "pods", "");

        private final String group;
        private final String plural;
        private final String template;

        Kind(String group, String plural, String template) {
            this.group = group;
            this.plural = plural;
            this.template = template;
        }

        String path(String namespace) {
            return group + "/namespaces/" + namespace + "/" + plural;
        }
    }

    /**
     * Returns one pod for each workload that does not ask Berth for a GPU yet. Where a controller is of another kind, such
     * as a RayCluster, one of its pods stands for all those that ask for the same resources.
     */
    static List<NextPod> of(Function<Kind, List<JsonNode>> objects) {
        List<NextPod> pods = new ArrayList<>();
        Set<String> listed = new HashSet<>();
        Set<List<Object>> siblings = new HashSet<>();
        for (Kind kind : Kind.values()) {
            for (JsonNode object : objects.apply(kind)) {
                listed.add(object.at("/metadata/uid").asText());
                Optional<String> controller = controllerOf(object);
                JsonNode template = object.at(kind.template);
                if (controller.filter(listed::contains).isEmpty()
                        && createsPods(kind, object)
                        && !RequestKey.requested(Json.strings(template.at("/metadata/annotations")))
                        && controller
                                .map(uid -> siblings.add(List.of(uid, requestOf(template))))
                                .orElse(true)) {
                    pods.add(
                            new NextPod(kind.name(), object.at("/metadata/name").asText(), podOf(kind, object)));
                }
            }
        }
        return pods;
    }

    private static Optional<String> controllerOf(JsonNode object) {
        return object.at("/metadata/ownerReferences")
                .valueStream()
                .filter(owner -> owner.path("controller").asBoolean())
                .map(owner -> owner.path("uid").asText())
                .findFirst();
    }

    private static boolean createsPods(Kind kind, JsonNode object) {
        return switch (kind) {
            case Job ->
                object.at("/status/conditions")
                        .valueStream()
                        .filter(condition -> condition.path("status").asText().equals("True"))
                        .noneMatch(condition -> condition.path("type").asText().matches("Complete|Failed"));
            case Pod -> !object.at("/status/phase").asText().matches("Succeeded|Failed");
            // A controller keeps its old revisions at zero replicas.
            case ReplicaSet -> object.at("/spec/replicas").asInt() > 0;
            case Deployment, StatefulSet, DaemonSet, CronJob, ReplicationController -> true;
        };
    }

    /** KAI reads a pod's request from annotations that begin with {@code gpu-}. */
    private static List<Object> requestOf(JsonNode template) {
        return List.of(
                template.path("spec").findValues("resources"),
                template.at("/metadata/annotations")
                        .propertyStream()
                        .filter(annotation -> annotation.getKey().startsWith("gpu-"))
                        .collect(Collectors.toSet()));
    }

    private static ObjectNode podOf(Kind kind, JsonNode object) {
        JsonNode template = object.at(kind.template);
        ObjectNode pod = Json.object();
        for (String field : List.of("labels", "annotations")) {
            pod.withObjectProperty("metadata")
                    .set(field, Json.tree(Json.strings(template.path("metadata").path(field))));
        }
        ObjectNode spec = pod.putObject("spec");
        template.path("spec").forEachEntry(spec::set);
        if (kind == Kind.Pod && !authorChoseNode(object)) {
            spec.remove("nodeName");
        }
        return pod;
    }

    /** A binding leaves no entry in {@code managedFields}. */
    private static boolean authorChoseNode(JsonNode pod) {
        return pod.at("/metadata/managedFields")
                .valueStream()
                .anyMatch(entry -> entry.at("/fieldsV1/f:spec").has("f:nodeName"));
    }
}
