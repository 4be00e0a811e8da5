package dev.berth.operator.workload;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadSpec;
import dev.berth.api.Names;
import dev.berth.api.PodMark;
import dev.berth.operator.cluster.Ages;
import dev.berth.operator.story.PodNames;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import dev.berth.request.Spelling;
import dev.berth.request.Text;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Makes a GpuWorkload's pod. The template stays raw JSON, so that fields which are newer than Berth pass through. */
public final class PodTemplate {
    private final GpuWorkload workload;
    private final GpuWorkloadSpec spec;

    public PodTemplate(GpuWorkload workload) {
        this.workload = workload;
        this.spec = workload.getSpec();
    }

    /** What is wrong with the spec, as far as can be told without asking the API server. */
    public Optional<String> problem() {
        try {
            RequestParser.parse(spec.request(), RequestKey::field);
        } catch (InvalidValueException e) {
            return Optional.ofNullable(e.getMessage());
        }
        JsonNode template = spec.template();
        if (template == null) {
            return Optional.of("spec.template is required: a pod template, with spec.containers");
        }
        Optional<String> stray = template.propertyStream()
                .map(Map.Entry::getKey)
                .filter(key -> !Set.of("metadata", "spec").contains(key))
                .findFirst();
        if (stray.isPresent()) {
            return Optional.of("spec.template: unknown field " + Text.quote(stray.get())
                    + "; a template has metadata and spec, as in spec.template.spec.containers");
        }
        for (String path : List.of("/spec", "/metadata", "/metadata/labels", "/metadata/annotations")) {
            JsonNode part = template.at(path);
            if (!part.isObject() && (path.equals("/spec") || !(part.isMissingNode() || part.isNull()))) {
                return Optional.of("spec.template" + path.replace('/', '.') + " must be an object");
            }
        }
        return template.at("/metadata/annotations")
                .propertyStream()
                .map(Map.Entry::getKey)
                .filter(key -> key.startsWith(RequestKey.PREFIX))
                .findFirst()
                .map(PodTemplate::misplaced);
    }

    /** Changes with anything in the spec but {@code suspend}. */
    public String hash() {
        return PodNames.digest(spec.request() + "\n" + spec.template());
    }

    /** The pod, for a spec that has no {@link #problem}. It has no owner yet. */
    public ObjectNode pod(String name) {
        ObjectNode pod = requireNonNull(spec.template()).deepCopy();
        pod.put("apiVersion", "v1").put("kind", "Pod");
        ObjectNode meta = pod.withObjectProperty("metadata");
        meta.remove(List.of("generateName", "uid", "resourceVersion", "creationTimestamp", "ownerReferences"));
        meta.put("name", name).put("namespace", workload.getMetadata().getNamespace());
        meta.withObjectProperty("labels")
                .put(
                        Names.WORKLOAD_LABEL,
                        PodNames.labelValue(workload.getMetadata().getName()));
        spec.request()
                .forEach((key, value) -> meta.withObjectProperty("annotations").put(key.annotation(), value));
        if (!pod.path("spec").hasNonNull("restartPolicy")) {
            pod.withObjectProperty("spec").put("restartPolicy", "Never");
        }
        return pod;
    }

    /** The pod, owned by the stored workload and as old in the queue as it is. */
    ObjectNode ownedPod(String name) {
        ObjectNode pod = pod(name);
        pod.withObject("/metadata/annotations")
                .put(PodMark.QUEUED_AT.key(), Ages.of(workload).toString())
                .put(PodMark.SPEC_HASH.key(), hash());
        pod.withArray("/metadata/ownerReferences")
                .addObject()
                .put("apiVersion", workload.getApiVersion())
                .put("kind", workload.getKind())
                .put("name", workload.getMetadata().getName())
                .put("uid", workload.getMetadata().getUid())
                .put("controller", true)
                .put("blockOwnerDeletion", true);
        return pod;
    }

    private static String misplaced(String annotation) {
        Map<String, String> fields =
                Arrays.stream(RequestKey.values()).collect(Collectors.toMap(RequestKey::annotation, RequestKey::field));
        return "spec.template.metadata.annotations: " + Text.quote(annotation)
                + " does not belong in a GpuWorkload's template; set "
                + fields.get(Spelling.nearest(annotation, fields.keySet())) + " instead";
    }
}
