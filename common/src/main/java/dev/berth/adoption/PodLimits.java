package dev.berth.adoption;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Volume;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The limit on what the operator keeps of one pod. Kubernetes lets a pod have megabytes of labels or affinity, and a few
 * hundred such pods would fill the heap. The webhook refuses a pod of Berth's that is past the limit.
 */
public final class PodLimits {
    private static final int MOST_BYTES = 64 * 1024;
    private static final ObjectMapper JSON = new ObjectMapper();

    private PodLimits() {}

    /** Says what is too large in a pod or a pod template that the API server has decoded. */
    public static Optional<String> problem(JsonNode pod) {
        // A character takes at most three bytes.
        if (3L * pod.toString().length() < MOST_BYTES) {
            return Optional.empty();
        }
        int bytes = keptBytes(JSON.convertValue(pod, Pod.class));
        return bytes <= MOST_BYTES
                ? Optional.empty()
                : Optional.of(
                        "the pod's labels, owners, finalizers, scheduling rules, host ports, claims and resource names take "
                                + bytes + " bytes as JSON; keep them under " + MOST_BYTES + " bytes");
    }

    /**
     * Removes what only placement reads from a pod that is past the limit. Its CPU, memory and GPUs still count, and
     * kube-scheduler still applies the rest.
     */
    public static void trim(Pod pod) {
        if (keptBytes(pod) <= MOST_BYTES) {
            return;
        }
        PodSpec spec = pod.getSpec();
        pod.getMetadata().setLabels(Map.of());
        spec.setAffinity(null);
        spec.setNodeSelector(Map.of());
        spec.setTolerations(List.of());
        spec.setTopologySpreadConstraints(List.of());
        spec.setVolumes(List.of());
        containers(spec).forEach(container -> container.setPorts(List.of()));
        requests(spec).forEach(requests -> requests.keySet().removeIf(PodLimits::isDispensable));
    }

    private static boolean isDispensable(String resource) {
        return !resource.equals("cpu") && !resource.equals("memory") && !DevicePluginResources.isKnown(resource);
    }

    private static int keptBytes(Pod pod) {
        ObjectMeta meta = Optional.ofNullable(pod.getMetadata()).orElseGet(ObjectMeta::new);
        PodSpec spec = Optional.ofNullable(pod.getSpec()).orElseGet(PodSpec::new);
        try {
            return JSON.writeValueAsBytes(Arrays.asList(
                            meta.getLabels(),
                            meta.getOwnerReferences(),
                            meta.getFinalizers(),
                            spec.getAffinity(),
                            spec.getNodeSelector(),
                            spec.getTolerations(),
                            spec.getTopologySpreadConstraints(),
                            spec.getSchedulingGates(),
                            spec.getVolumes().stream()
                                    .filter(PodLimits::isClaim)
                                    .toList(),
                            containers(spec)
                                    .flatMap(container -> container.getPorts().stream())
                                    .filter(port -> port.getHostPort() != null)
                                    .toList(),
                            requests(spec)
                                    .flatMap(requests -> requests.keySet().stream())
                                    .distinct()
                                    .toList()))
                    .length;
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static boolean isClaim(Volume volume) {
        return volume.getPersistentVolumeClaim() != null || volume.getEphemeral() != null;
    }

    private static Stream<Container> containers(PodSpec spec) {
        return Stream.concat(spec.getContainers().stream(), spec.getInitContainers().stream());
    }

    private static Stream<Map<String, Quantity>> requests(PodSpec spec) {
        return containers(spec)
                .flatMap(container -> Stream.ofNullable(container.getResources()))
                .map(resources -> resources.getRequests());
    }
}
