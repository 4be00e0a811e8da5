package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.Names;
import dev.berth.api.PodMark;
import dev.berth.operator.binding.Injection;
import dev.berth.operator.cache.PreStopHook;
import dev.berth.request.RequestKey;
import dev.berth.request.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Gates a checked pod and prepares its containers. Doing it twice changes nothing more. */
final class PodMutation {
    private static final String VISIBLE_DEVICES = "NVIDIA_VISIBLE_DEVICES";
    private static final String GPU_TAINT = "nvidia.com/gpu";

    private PodMutation() {}

    static void apply(ObjectNode pod, List<String> gpuContainers, Injection injection) {
        // Naming them keeps "the first container" the same if a later webhook puts a sidecar in front.
        pod.withObject("/metadata/annotations")
                .put(RequestKey.CONTAINERS.annotation(), String.join(",", gpuContainers));
        ObjectNode spec = pod.withObjectProperty("spec");
        ensure(spec, "schedulingGates", "name", Names.SCHEDULING_GATE, _ -> {});
        ensure(spec, "volumes", "name", Names.SHARED_VOLUME, volume -> volume.putObject("emptyDir"));
        // Kubernetes' ExtendedResourceToleration does the same for pods that ask for nvidia.com/gpu.
        ensure(
                spec,
                "tolerations",
                "key",
                GPU_TAINT,
                toleration -> toleration.put("operator", "Exists").put("effect", "NoSchedule"));
        if (!spec.hasNonNull("runtimeClassName") && !injection.runtimeClass().isEmpty()) {
            spec.put("runtimeClassName", injection.runtimeClass());
        }
        PodCheck.containersOf(spec).map(ObjectNode.class::cast).forEach(container -> {
            if (gpuContainers.contains(container.path("name").asText())) {
                giveGpu(container);
            } else {
                hideGpus(container);
            }
        });
        AutoscalerAnnotations.apply(pod);
    }

    /**
     * Makes the GPU containers of a deleted pod wait for the checkpoint before they get SIGTERM. The wait spends the
     * termination grace, so that grows by as much. Returns a warning for each container whose own hook is in the way.
     */
    static List<String> addCheckpointHooks(ObjectNode pod, List<String> gpuContainers, Duration grace) {
        ObjectNode spec = pod.withObjectProperty("spec");
        long seconds = Math.ceilDiv(grace.toMillis(), 1000);
        List<String> warnings = new ArrayList<>();
        // Only a sidecar may have hooks among the init containers.
        List<JsonNode> containers = Stream.concat(
                        spec.path("containers").valueStream(),
                        spec.path("initContainers")
                                .valueStream()
                                .filter(init ->
                                        init.path("restartPolicy").asText().equals("Always")))
                .filter(container ->
                        gpuContainers.contains(container.path("name").asText()))
                .toList();
        if (containers.isEmpty()
                || containers.stream()
                        .anyMatch(container ->
                                PreStopHook.waitOf(preStopCommand(container)).isPresent())) {
            return warnings;
        }
        for (JsonNode container : containers) {
            List<String> own = preStopCommand(container);
            PreStopHook.before(own, seconds)
                    .filter(_ ->
                            !own.isEmpty() || container.at("/lifecycle/preStop").isEmpty())
                    .ifPresentOrElse(
                            command -> command.forEach(((ObjectNode) container)
                                    .withObject("/lifecycle/preStop/exec")
                                    .putArray("command")::add),
                            () -> warnings.add(
                                    "Container "
                                            + Text.quote(container.path("name").asText())
                                            + " has a preStop hook that does not start a shell, so Berth cannot add its own. A deletion then waits for the checkpoint only while the operator is up, and for at most 28 s. Write the hook as exec: {command: [sh, -c, ...]} to lift both limits."));
        }
        if (warnings.size() < containers.size()) {
            spec.put(
                    "terminationGracePeriodSeconds",
                    spec.path("terminationGracePeriodSeconds").asLong(30) + seconds);
        }
        return warnings;
    }

    private static List<String> preStopCommand(JsonNode container) {
        return container
                .at("/lifecycle/preStop/exec/command")
                .valueStream()
                .map(JsonNode::asText)
                .toList();
    }

    /** CUDA images see every GPU unless they are told otherwise. */
    static void hideGpus(ObjectNode container) {
        setEnv(container, List.of(variable(VISIBLE_DEVICES).put("value", Injection.NO_GPU)));
    }

    static boolean namesDevices(JsonNode container) {
        return container
                .path("env")
                .valueStream()
                .anyMatch(variable -> variable.path("name").asText().equals(VISIBLE_DEVICES));
    }

    private static void giveGpu(ObjectNode container) {
        setEnv(
                container,
                List.of(
                        fromMark(VISIBLE_DEVICES, PodMark.VISIBLE_DEVICES),
                        fromMark("BERTH_VRAM_MIB", PodMark.VRAM_MIB),
                        fromMark("BERTH_VRAM_FRACTION", PodMark.VRAM_FRACTION),
                        variable("BERTH_DIR").put("value", Names.SHARED_DIR)));
        ensure(
                container,
                "volumeMounts",
                "mountPath",
                Names.SHARED_DIR,
                mount -> mount.put("name", Names.SHARED_VOLUME));
    }

    /** Berth's variables replace any of their name, and go first so that the container's own can refer to them. */
    private static void setEnv(ObjectNode container, List<ObjectNode> variables) {
        Set<JsonNode> names =
                variables.stream().map(variable -> variable.path("name")).collect(Collectors.toSet());
        List<JsonNode> others = container
                .path("env")
                .valueStream()
                .filter(variable -> !names.contains(variable.path("name")))
                .toList();
        container.putArray("env").addAll(variables).addAll(others);
    }

    private static ObjectNode fromMark(String name, PodMark mark) {
        ObjectNode variable = variable(name);
        variable.withObject("/valueFrom/fieldRef")
                .put("apiVersion", "v1")
                .put("fieldPath", "metadata.annotations['" + mark.key() + "']");
        return variable;
    }

    private static ObjectNode variable(String name) {
        return JsonNodeFactory.instance.objectNode().put("name", name);
    }

    private static void ensure(ObjectNode parent, String list, String key, String value, Consumer<ObjectNode> fill) {
        if (parent.path(list)
                .valueStream()
                .noneMatch(item -> item.path(key).asText().equals(value))) {
            fill.accept(parent.withArrayProperty(list).addObject().put(key, value));
        }
    }
}
