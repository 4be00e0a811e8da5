package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.berth.adoption.ContainerGpus;
import dev.berth.adoption.Containers;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.operator.cache.PreStopHook;
import dev.berth.operator.node.GpuInjection;
import dev.berth.request.RequestKey;
import dev.berth.request.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Gates a checked pod and prepares its containers. Doing it twice changes only the name of its claim. */
final class PodMutation {
    private static final String DIRECTORY = "BERTH_DIR";
    private static final List<Map.Entry<String, PodAnnotation>> FROM_GRANT = List.of(
            Map.entry(Names.VISIBLE_DEVICES, PodAnnotation.VISIBLE_DEVICES),
            Map.entry("BERTH_VRAM_MIB", PodAnnotation.VRAM_MIB),
            Map.entry("BERTH_VRAM_FRACTION", PodAnnotation.VRAM_FRACTION));

    private PodMutation() {}

    static void apply(ObjectNode pod, int gpus, List<String> gpuContainers, GpuInjection injection) {
        // Naming them keeps the choice the same if a later webhook puts a sidecar in front.
        pod.withObject("/metadata/annotations")
                .putIfAbsent(RequestKey.CONTAINERS.annotation(), TextNode.valueOf(String.join(",", gpuContainers)));
        ObjectNode spec = pod.withObjectProperty("spec");
        ensure(spec, "schedulingGates", "name", Names.SCHEDULING_GATE, _ -> {});
        boolean byClaim = injection.mode() == GpuInjection.Mode.DRA;
        ClaimMutation.removeClaim(spec);
        if (byClaim) {
            ClaimMutation.removeVolume(spec);
            ClaimMutation.addClaim(pod);
        } else {
            ensure(spec, "volumes", "name", Names.SHARED_VOLUME, volume -> volume.putObject("emptyDir"));
        }
        SchedulingMutation.apply(pod);
        if (!spec.hasNonNull("runtimeClassName") && !injection.runtimeClass().isEmpty()) {
            spec.put("runtimeClassName", injection.runtimeClass());
        }
        List<String> parts = ContainerGpus.of(pod).orElse(ContainerGpus.NONE).divide(gpus, gpuContainers).stream()
                .map(ContainerGpus.Part::container)
                .toList();
        Containers.of(spec).map(ObjectNode.class::cast).forEach(container -> {
            String name = container.path("name").asText();
            if (gpuContainers.contains(name)) {
                giveGpu(container, parts.indexOf(name), byClaim);
            } else {
                hideGpus(container);
            }
        });
        AutoscalerAnnotations.apply(pod, !byClaim);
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

    static List<String> preStopCommand(JsonNode container) {
        return container
                .at("/lifecycle/preStop/exec/command")
                .valueStream()
                .map(JsonNode::asText)
                .toList();
    }

    /** CUDA images see every GPU unless they are told otherwise. */
    static void hideGpus(ObjectNode container) {
        setEnv(container, List.of(variable(Names.VISIBLE_DEVICES).put("value", GpuInjection.NO_GPU)));
    }

    static boolean namesDevices(JsonNode container) {
        return container
                .path("env")
                .valueStream()
                .anyMatch(variable -> variable.path("name").asText().equals(Names.VISIBLE_DEVICES));
    }

    /** The variables that {@link #setEnv} has put first in a container. */
    static List<ObjectNode> variablesOfBerth(JsonNode container) {
        return container
                .path("env")
                .valueStream()
                .takeWhile(variable -> Stream.concat(FROM_GRANT.stream().map(Map.Entry::getKey), Stream.of(DIRECTORY))
                        .anyMatch(variable.path("name").asText()::equals))
                .map(ObjectNode.class::cast)
                .toList();
    }

    /** {@code part} is the container's place among those that divide the grant, and is negative if they share it. */
    private static void giveGpu(ObjectNode container, int part, boolean byClaim) {
        List<ObjectNode> variables = new ArrayList<>();
        for (Map.Entry<String, PodAnnotation> source : FROM_GRANT) {
            String key = part < 0 ? source.getValue().key() : ContainerGpus.keyOf(source.getValue(), part);
            // If NVIDIA's runtime is the default one, it must not add GPUs to those of the claim.
            variables.add(
                    byClaim && source.getKey().equals(Names.VISIBLE_DEVICES)
                            ? variable(Names.VISIBLE_DEVICES).put("value", GpuInjection.NO_GPU)
                            : fromAnnotation(source.getKey(), key));
        }
        variables.add(variable(DIRECTORY).put("value", Names.SHARED_DIR));
        setEnv(container, variables);
        if (byClaim) {
            ClaimMutation.useClaim(container, part);
        } else {
            ensure(
                    container,
                    "volumeMounts",
                    "mountPath",
                    Names.SHARED_DIR,
                    mount -> mount.put("name", Names.SHARED_VOLUME));
        }
    }

    /** Berth's variables replace any of their name, and go first so that the container's own can refer to them. */
    static void setEnv(ObjectNode container, List<ObjectNode> variables) {
        Set<JsonNode> names =
                variables.stream().map(variable -> variable.path("name")).collect(Collectors.toSet());
        List<JsonNode> others = container
                .path("env")
                .valueStream()
                .filter(variable -> !names.contains(variable.path("name")))
                .toList();
        container.putArray("env").addAll(variables).addAll(others);
    }

    private static ObjectNode fromAnnotation(String name, String key) {
        ObjectNode variable = variable(name);
        variable.withObject("/valueFrom/fieldRef")
                .put("apiVersion", "v1")
                .put("fieldPath", "metadata.annotations['" + key + "']");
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
