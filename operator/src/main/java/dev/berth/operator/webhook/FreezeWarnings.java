package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.adoption.Containers;
import dev.berth.adoption.PodCheck;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.request.GangKey;
import dev.berth.request.GpuRequest;
import dev.berth.request.Sizes;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Tells the author of a pod that asks to be frozen what plainly stands in the way. */
final class FreezeWarnings {
    private static final long MIB = 1 << 20;
    /** A request for a share of a GPU is judged by a small GPU, so that the warning is seldom wrong. */
    private static final long SMALL_GPU_MIB = 14 * 1024;
    /** The kernel answers a TCP probe by itself, whatever the process is waiting for. */
    private static final List<String> PROBES_THAT_NEED_THE_PROCESS = List.of("exec", "httpGet", "grpc");

    private FreezeWarnings() {}

    static List<String> of(JsonNode pod, PodCheck.Finding finding, ClusterCache cache) {
        GpuRequest request = finding.request().orElse(null);
        List<String> warnings = new ArrayList<>();
        if (request == null) {
            return warnings;
        }
        if (request.idleTimeout().isPresent() && !request.preemptible().orElse(true)) {
            warnings.add("The idle time-out has no effect, because the pod is not preemptible.");
        }
        if (!request.freezes()) {
            return warnings;
        }
        long vramMiB = request.vram().on(SMALL_GPU_MIB) * request.gpus();
        checkLimit(pod.path("spec"), "The pod", vramMiB).ifPresent(warnings::add);
        Containers.of(pod.path("spec"))
                .filter(container ->
                        finding.containers().contains(container.path("name").asText()))
                .forEach(container -> {
                    String name =
                            "Container " + Text.quote(container.path("name").asText());
                    checkLimit(container, name, vramMiB / finding.containers().size())
                            .ifPresent(warnings::add);
                    if (PROBES_THAT_NEED_THE_PROCESS.stream().anyMatch(container.path("livenessProbe")::has)) {
                        warnings.add(
                                name
                                        + " is restarted if its liveness probe fails while it is frozen, when calls to CUDA do not return. Use a tcpSocket probe, or one that needs no GPU.");
                    }
                });
        if (pod.at("/metadata/annotations").path(GangKey.SIZE.annotation()).asInt(1) > 1) {
            warnings.add("The pods of a gang are never frozen. They are evicted together.");
        }
        checkNodes(cache, vramMiB).ifPresent(warnings::add);
        return warnings;
    }

    private static Optional<String> checkLimit(JsonNode owner, String name, long vramMiB) {
        try {
            return Optional.of(owner.at("/resources/limits/memory"))
                    .filter(JsonNode::isValueNode)
                    .map(limit -> Quantity.getAmountInBytes(new Quantity(limit.asText()))
                                    .doubleValue()
                            / MIB)
                    .filter(limitMiB -> limitMiB <= vramMiB)
                    .map(_ -> name
                            + " cannot be frozen once it uses its grant, because its GPU memory then counts against its memory limit. Raise that limit by at least "
                            + Sizes.format(vramMiB) + ".");
        } catch (IllegalArgumentException | ArithmeticException _) {
            // The API server refuses such a limit by itself.
            return Optional.empty();
        }
    }

    private static Optional<String> checkNodes(ClusterCache cache, long vramMiB) {
        return cache.gpuNodes().records().stream()
                .flatMap(gpuNode -> cache.nodes().named(gpuNode.name()).stream())
                .map(node -> node.facts().allocatable().amount("memory") / 1000 / MIB)
                .max(Comparator.naturalOrder())
                .filter(mostMiB -> mostMiB > 0 && mostMiB <= vramMiB)
                .map(_ -> "No GPU node has enough memory to take in " + Sizes.format(vramMiB)
                        + " from a GPU, so the pod cannot be frozen once it uses its grant.");
    }
}
