package dev.berth.adoption;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.Names;
import dev.berth.request.GpuResource;
import dev.berth.request.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Says what a pod relies on that adoption cannot keep. */
final class AdoptionWarnings {
    private static final Pattern IGNORED_ANNOTATION = Pattern.compile(
            "nvidia\\.com/((no)?use-gpuuuid|numa-bind|vgpu-mode)|hami\\.io/.*-policy|volcano\\.sh/vgpu-mode");
    private static final Set<GpuResource.Unit> COMPUTE =
            Set.of(GpuResource.Unit.COMPUTE_PERCENT, GpuResource.Unit.COMPUTE_PRIORITY);

    private AdoptionWarnings() {}

    /** The pod is as its author wrote it. */
    static List<String> of(JsonNode pod, ClusterView cluster) {
        List<String> warnings = new ArrayList<>();
        JsonNode spec = pod.path("spec");
        pod.at("/metadata/annotations")
                .propertyStream()
                .map(Map.Entry::getKey)
                .filter(IGNORED_ANNOTATION.asMatchPredicate())
                .forEach(key -> warnings.add("Berth ignores the annotation " + key + "."));
        Containers.of(spec)
                .flatMap(GpuLimits::namesOf)
                .distinct()
                .flatMap(name -> GpuResource.named(name).stream())
                .filter(resource -> COMPUTE.contains(resource.unit()))
                .forEach(resource ->
                        warnings.add("Berth shares memory, not compute, and ignores " + resource.key() + "."));
        warnings.addAll(unofferedResources(spec, cluster));
        String scheduler = spec.path("schedulerName").asText();
        if (!scheduler.isEmpty() && !scheduler.equals(Adoption.DEFAULT_SCHEDULER)) {
            warnings.add("The default scheduler takes the place of " + Text.quote(scheduler)
                    + ", whose queues no longer apply. Berth keeps its gangs, and shares GPUs by GpuQueues.");
        }
        if (!spec.path("nodeName").asText().isEmpty()) {
            warnings.add(
                    "spec.nodeName becomes a node affinity, so the node's taints and cordon now apply to the pod.");
        }
        if (pod.at("/metadata/labels").has("kueue.x-k8s.io/queue-name")) {
            warnings.add("The pod's GPU limits become 0, so Kueue does not count its GPUs where it reads them from the"
                    + " pod. It still counts those in a Job's template.");
        }
        cluster.gpuQuotas()
                .forEach(quota -> warnings.add("Berth enforces the GPU limits of the ResourceQuota " + quota
                        + ". A pod past them is created and waits, and the quota's status leaves Berth's pods out."));
        return warnings;
    }

    /** A peer that was installed with other names for its resources leaves limits on the pod that Berth cannot read. */
    static List<String> unofferedResources(JsonNode spec, ClusterView cluster) {
        return Containers.of(spec)
                .flatMap(GpuLimits::namesOf)
                .distinct()
                .filter(name -> name.contains("/") && GpuResource.named(name).isEmpty())
                .filter(name -> !cluster.offers(name))
                .map(name -> "No node offers " + name + ", so the pod cannot start. If that is a GPU, write "
                        + GpuResource.GPU.key() + " instead.")
                .toList();
    }

    /** With the device plugin, a container can see GPUs without a limit. */
    static List<String> hiddenGpus(JsonNode spec, List<String> gpuContainers) {
        return Containers.of(spec)
                .filter(container ->
                        !gpuContainers.contains(container.path("name").asText()))
                .filter(container -> container
                        .path("env")
                        .valueStream()
                        .anyMatch(variable -> variable.path("name").asText().equals(Names.VISIBLE_DEVICES)
                                && !Set.of("", "none", "void")
                                        .contains(variable.path("value").asText())))
                .map(container ->
                        "Container " + Text.quote(container.path("name").asText())
                                + " asks for no GPU, so it sees none, although it sets " + Names.VISIBLE_DEVICES
                                + ". Add it to berth.dev/containers to let it see the pod's GPUs.")
                .toList();
    }
}
