package dev.berth.sandbox.e2e;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadSpec;
import dev.berth.request.RequestKey;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.TreeMap;

/** Builds the manifest of a piece of GPU work, as any of the kinds that Berth takes. */
final class Work {
    enum Kind {
        GpuWorkload,
        Job,
        Deployment,
        StatefulSet,
        Pod
    }

    private static final KubernetesSerialization JSON = new KubernetesSerialization();

    private final String name;
    private final Map<RequestKey, String> request = new EnumMap<>(RequestKey.class);
    private final Map<String, String> annotations = new TreeMap<>();
    private final ObjectNode spec = JsonNodeFactory.instance.objectNode();
    private final ObjectNode container =
            spec.putArray("containers").addObject().put("name", "main").put("image", "example.invalid/test");
    private final ObjectNode ownerSpec = JsonNodeFactory.instance.objectNode();
    private Kind kind = Kind.GpuWorkload;
    private boolean hasState;

    private Work(String name) {
        this.name = name;
    }

    /** A GpuWorkload that holds all that it asks for, for ever. */
    static Work of(String name, String vram, int priority) {
        return new Work(name)
                .asking(RequestKey.VRAM, vram)
                .asking(RequestKey.PRIORITY, "" + priority)
                .running("berth-sim", "--vram", vram);
    }

    String name() {
        return name;
    }

    boolean hasState() {
        return hasState;
    }

    Work as(Kind newKind) {
        kind = newKind;
        return this;
    }

    Work asking(RequestKey key, String value) {
        request.put(key, value);
        return this;
    }

    /** Adds a pod annotation that is no part of the request. */
    Work annotated(String key, String value) {
        annotations.put(key, value);
        return this;
    }

    Work running(String... command) {
        container.remove("command");
        return flags(command);
    }

    Work flags(String... flags) {
        Arrays.stream(flags).forEach(container.withArrayProperty("command")::add);
        return this;
    }

    /** Checkpoints on SIGUSR1, to a claim of its own name. */
    Work checkpointing() {
        hasState = true;
        container.putArray("volumeMounts").addObject().put("name", "ckpt").put("mountPath", "/ckpt");
        spec.putArray("volumes")
                .addObject()
                .put("name", "ckpt")
                .putObject("persistentVolumeClaim")
                .put("claimName", name);
        return asking(RequestKey.CHECKPOINT_SIGNAL, "SIGUSR1").flags("--state", "/ckpt/step");
    }

    /** Sets fields of the pod's spec, from a YAML mapping. */
    Work pod(String yaml) {
        spec.setAll(parse(yaml));
        return this;
    }

    Work container(String yaml) {
        container.setAll(parse(yaml));
        return this;
    }

    /** Sets fields in the spec of the Job or other controller, from a YAML mapping. */
    Work owner(String yaml) {
        ownerSpec.setAll(parse(yaml));
        return this;
    }

    /** The manifest, for a pod that may run on the nodes of one team. */
    String manifest(String team) {
        spec.withObjectProperty("nodeSelector").put("team", team);
        ObjectNode template = JsonNodeFactory.instance.objectNode();
        template.withObject("/metadata/labels").put("app", name);
        template.set("spec", spec);
        annotations.forEach(
                (key, value) -> template.withObject("/metadata/annotations").put(key, value));
        if (kind != Kind.GpuWorkload) {
            request.forEach(
                    (key, value) -> template.withObject("/metadata/annotations").put(key.annotation(), value));
        }
        ObjectNode object = switch (kind) {
            case GpuWorkload -> parse("{apiVersion: berth.dev/v1}");
            case Job -> parse("{apiVersion: batch/v1, spec: {backoffLimit: 0}}");
            case Deployment, StatefulSet ->
                parse("{apiVersion: apps/v1, spec: {selector: {matchLabels: {app: " + name + "}}}}");
            case Pod -> template.put("apiVersion", "v1");
        };
        if (kind == Kind.GpuWorkload) {
            object.set("spec", JSON.convertValue(GpuWorkloadSpec.of(request), ObjectNode.class));
        } else if ((kind == Kind.Job || kind == Kind.Pod) && !spec.has("restartPolicy")) {
            spec.put("restartPolicy", "Never");
        }
        if (kind != Kind.Pod) {
            object.withObjectProperty("spec").setAll(ownerSpec);
            object.withObjectProperty("spec").set("template", template);
        }
        object.put("kind", kind.name()).withObjectProperty("metadata").put("name", name);
        return object.toString();
    }

    private static ObjectNode parse(String yaml) {
        return JSON.unmarshal("---\n" + yaml, ObjectNode.class);
    }
}
