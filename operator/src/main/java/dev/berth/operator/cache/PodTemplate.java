package dev.berth.operator.cache;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuWorkloadSpec;
import dev.berth.api.Names;
import dev.berth.request.GangKey;
import dev.berth.request.GpuRequest;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import dev.berth.request.Spelling;
import dev.berth.request.Text;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A GpuWorkload's request and pod template. The template stays JSON text, which is small and lets fields that are newer
 * than Berth pass through.
 *
 * @param json empty in the cache if the template is large; see {@link #forCache}
 * @param hash changes with anything in the spec but {@code suspend}
 * @param request empty if there is a problem
 * @param problem what is wrong with the spec, as far as can be told without asking the API server
 */
public record PodTemplate(
        Map<RequestKey, String> typed,
        Optional<String> json,
        String hash,
        Optional<GpuRequest> request,
        Optional<String> problem) {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int LONGEST_CACHED = 16 * 1024;

    public static PodTemplate of(GpuWorkloadSpec spec) {
        Map<RequestKey, String> typed = spec.request();
        String json = String.valueOf(spec.template());
        String hash = PodNames.digest(typed + "\n" + json);
        try {
            GpuRequest request = RequestParser.parse(typed, RequestKey::field);
            Optional<String> problem = problemOf(spec.template());
            return new PodTemplate(
                    typed,
                    Optional.of(json),
                    hash,
                    problem.isEmpty() ? Optional.of(request) : Optional.empty(),
                    problem);
        } catch (InvalidValueException e) {
            return new PodTemplate(
                    typed, Optional.of(json), hash, Optional.empty(), Optional.ofNullable(e.getMessage()));
        }
    }

    /** Leaves out the text of a large template, which is then read from the API server whenever a pod is created. */
    PodTemplate forCache() {
        return new PodTemplate(typed, json.filter(text -> text.length() <= LONGEST_CACHED), hash, request, problem);
    }

    /** The pod, for a template that has its text and no problem. It has no owner yet. */
    public ObjectNode pod(String namespace, String workload, String name) {
        ObjectNode pod;
        try {
            pod = (ObjectNode) JSON.readTree(json.orElseThrow());
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
        pod.put("apiVersion", "v1").put("kind", "Pod");
        ObjectNode meta = pod.withObjectProperty("metadata");
        meta.remove(List.of("generateName", "uid", "resourceVersion", "creationTimestamp", "ownerReferences"));
        meta.put("name", name).put("namespace", namespace);
        meta.withObjectProperty("labels").put(Names.WORKLOAD_LABEL, PodNames.labelValue(workload));
        typed.forEach((key, value) -> meta.withObjectProperty("annotations").put(key.annotation(), value));
        if (!pod.path("spec").hasNonNull("restartPolicy")) {
            pod.withObjectProperty("spec").put("restartPolicy", "Never");
        }
        return pod;
    }

    private static Optional<String> problemOf(@Nullable JsonNode template) {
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
                .filter(key -> key.startsWith(RequestKey.PREFIX)
                        && !GangKey.annotations().contains(key))
                .findFirst()
                .map(PodTemplate::misplaced);
    }

    private static String misplaced(String annotation) {
        Map<String, String> fields =
                Arrays.stream(RequestKey.values()).collect(Collectors.toMap(RequestKey::annotation, RequestKey::field));
        String meant = Spelling.nearest(
                annotation,
                Stream.concat(fields.keySet().stream(), GangKey.annotations().stream())
                        .toList());
        return "spec.template.metadata.annotations: " + Text.quote(annotation)
                + " does not belong in a GpuWorkload's template; set " + fields.getOrDefault(meant, meant) + " instead";
    }
}
