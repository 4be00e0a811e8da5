package dev.berth.adoption;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.request.GangKey;
import dev.berth.request.GangRequest;
import dev.berth.request.GpuRequest;
import dev.berth.request.InvalidValueException;
import dev.berth.request.NamespaceKey;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import dev.berth.request.Spelling;
import dev.berth.request.Text;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Checks a pod, or a template of one, that has {@code berth.dev} annotations. */
public final class PodCheck {
    /**
     * What was found.
     *
     * @param containers the containers that get the GPU; empty if the pod is not Berth's
     */
    public record Finding(
            List<String> problems, List<String> warnings, List<String> containers, Optional<GpuRequest> request) {}

    /** Kubernetes allows 256 KiB of annotations. The rest is kept for the grant and for a request to leave. */
    private static final int MAX_ANNOTATION_BYTES = 244 * 1024;

    private static final List<String> REQUEST_KEYS = Stream.concat(
                    Arrays.stream(RequestKey.values()).map(RequestKey::annotation), GangKey.annotations().stream())
            .toList();

    private final JsonNode pod;
    private final JsonNode spec;
    private final Map<String, String> annotations = new TreeMap<>();
    private final List<String> problems = new ArrayList<>();
    private final List<String> warnings = new ArrayList<>();

    private PodCheck(JsonNode pod) {
        this.pod = pod;
        spec = pod.path("spec");
        pod.at("/metadata/annotations").forEachEntry((key, value) -> annotations.put(key, value.asText()));
    }

    /**
     * Finds all that is wrong at once.
     *
     * @param priorityProblem says what is wrong with stating a priority
     */
    public static Finding of(JsonNode pod, Function<Integer, Optional<String>> priorityProblem) {
        return new PodCheck(pod).run(priorityProblem);
    }

    private Finding run(Function<Integer, Optional<String>> priorityProblem) {
        annotations.keySet().stream()
                .filter(key -> key.startsWith(RequestKey.PREFIX) && !REQUEST_KEYS.contains(key))
                .forEach(this::checkStray);
        Optional<GpuRequest> request = parse();
        if (!RequestKey.requested(annotations)) {
            warnings.add(
                    "The pod has neither berth.dev/vram nor berth.dev/gpus, so Berth gives it no GPU and ignores its other berth.dev annotations.");
            return new Finding(problems, warnings, List.of(), Optional.empty());
        }
        request.flatMap(GpuRequest::priority)
                .flatMap(priorityProblem)
                .ifPresent(problem -> problems.add(RequestKey.PRIORITY.annotation() + ": " + problem));
        checkGang();
        checkSpec();
        PodLimits.problem(pod).ifPresent(problems::add);
        return new Finding(problems, warnings, request.map(this::gpuContainers).orElse(List.of()), request);
    }

    private void checkStray(String key) {
        if (NamespaceKey.of(key).isPresent()) {
            problems.add(key + " belongs on the Namespace, not on a pod");
        } else if (Arrays.stream(PodAnnotation.values())
                .noneMatch(mark -> mark.key().equals(key))) {
            problems.add(Text.quote(key) + " is not an annotation of Berth's; did you mean "
                    + Spelling.nearest(key, REQUEST_KEYS) + "?");
        }
    }

    private Optional<GpuRequest> parse() {
        try {
            return Optional.of(RequestParser.parse(RequestKey.read(annotations), RequestKey::annotation));
        } catch (InvalidValueException e) {
            problems.add(String.valueOf(e.getMessage()));
            return Optional.empty();
        }
    }

    private void checkGang() {
        try {
            GangRequest.parse(annotations);
        } catch (InvalidValueException e) {
            problems.add(String.valueOf(e.getMessage()));
        }
    }

    private void checkSpec() {
        int bytes = annotations.entrySet().stream()
                .mapToInt(each -> (each.getKey() + each.getValue()).getBytes(StandardCharsets.UTF_8).length)
                .sum();
        if (bytes > MAX_ANNOTATION_BYTES) {
            problems.add("metadata.annotations: " + bytes + " bytes leave no room for Berth's own; keep them under "
                    + MAX_ANNOTATION_BYTES + " bytes, and move large values to a ConfigMap");
        }
        if (!spec.path("nodeName").asText().isEmpty()) {
            problems.add("spec.nodeName would bypass Berth; use nodeSelector: {kubernetes.io/hostname: "
                    + Text.quote(spec.path("nodeName").asText()) + "}");
        }
        annotations.keySet().stream()
                .filter(key -> key.startsWith("nvidia.cdi.k8s.io/") || key.startsWith("cdi.k8s.io/"))
                .forEach(
                        key -> problems.add(
                                Text.quote(key)
                                        + " would add devices outside the grant; remove it, and name the containers in berth.dev/containers"));
        if (spec.path("volumes")
                .valueStream()
                .anyMatch(volume ->
                        volume.path("name").asText().equals(Names.SHARED_VOLUME) && !volume.has("emptyDir"))) {
            problems.add("spec.volumes: the name " + Names.SHARED_VOLUME + " is Berth's; call yours something else");
        }
        String scheduler = spec.path("schedulerName").asText();
        if (!scheduler.isEmpty() && !scheduler.equals(Adoption.DEFAULT_SCHEDULER)) {
            warnings.add("The pod will hold its grant until the scheduler " + Text.quote(scheduler)
                    + " binds it. Remove spec.schedulerName unless that scheduler runs.");
        }
        Containers.of(spec).forEach(this::checkContainer);
    }

    private void checkContainer(JsonNode container) {
        String name = Text.quote(container.path("name").asText());
        GpuLimits.unserved(container)
                .ifPresent(resource -> problems.add("container " + name + " asks for " + resource
                        + " too, which Berth does not serve; remove that limit, or the berth.dev annotations"));
        if (container.at("/securityContext/privileged").asBoolean()) {
            warnings.add("Container " + name + " is privileged, so it can reach GPUs outside its grant.");
        }
    }

    private List<String> gpuContainers(GpuRequest request) {
        List<String> names = Containers.of(spec)
                .map(container -> container.path("name").asText())
                .toList();
        if (request.containers().isEmpty()) {
            Optional<ApplicationContainer> chosen = ApplicationContainer.of(pod);
            chosen.flatMap(each -> each.warning(RequestKey.CONTAINERS.annotation()))
                    .ifPresent(warnings::add);
            return chosen.map(ApplicationContainer::name).stream().toList();
        }
        request.containers().stream()
                .filter(name -> !names.contains(name))
                .forEach(name -> problems.add(RequestKey.CONTAINERS.annotation() + ": " + Text.quote(name)
                        + " is not a container of the pod; write one of " + String.join(", ", names)));
        return request.containers();
    }
}
