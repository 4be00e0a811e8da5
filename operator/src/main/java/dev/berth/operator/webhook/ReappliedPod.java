package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.adoption.ContainerGpus;
import dev.berth.adoption.Containers;
import dev.berth.adoption.GpuLimits;
import dev.berth.adoption.NodePin;
import dev.berth.api.PodAnnotation;
import dev.berth.operator.cache.MinDomains;
import dev.berth.operator.cache.PreStopHook;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Lets a pod's manifest be applied again. kubectl then tries to put back every field that Berth has changed, and
 * Kubernetes would refuse that. So a field that is as the author first wrote it gets the stored value again. A real
 * change is left for Kubernetes to judge.
 */
final class ReappliedPod {
    private static final String SPREAD = "topologySpreadConstraints";

    private final ObjectNode pod;
    private final ObjectNode spec;
    private final JsonNode storedPod;
    private final ObjectNode stored;

    private ReappliedPod(ObjectNode pod, JsonNode storedPod) {
        this.pod = pod;
        this.spec = pod.withObjectProperty("spec");
        this.storedPod = storedPod;
        this.stored = (ObjectNode) storedPod.path("spec");
    }

    static WebhookRequest.Answer review(WebhookRequest review) {
        ReappliedPod pod = new ReappliedPod(review.object(), review.oldObject());
        ObjectNode submitted = pod.spec.deepCopy();
        pod.keepNode();
        pod.keepTolerationAndSpread();
        pod.keepTerminationGrace();
        Containers.of(pod.spec)
                .forEach(container -> Containers.of(pod.stored)
                        .filter(each -> each.path("name").equals(container.path("name")))
                        .forEach(before -> pod.keepContainer((ObjectNode) container, before)));
        return pod.spec.equals(submitted)
                ? WebhookRequest.Allow.AS_IS
                : new WebhookRequest.Allow(Map.of("/spec", pod.spec), List.of());
    }

    private void keepNode() {
        JsonNode annotations = storedPod.at("/metadata/annotations");
        ObjectNode unpinned = stored.deepCopy();
        NodePin.remove(
                unpinned, annotations.path(PodAnnotation.ASSIGNED_NODE.key()).asText());
        keepPins(unpinned);
        if (annotations.has(PodAnnotation.ADOPTED.key())) {
            spec.set("schedulerName", stored.get("schedulerName"));
            // Adoption has turned the author's nodeName into a pin of its own.
            if (NodePin.remove(unpinned, spec.path("nodeName").asText())) {
                keepPins(unpinned);
                if (!stored.has("nodeName")) {
                    spec.remove("nodeName");
                }
            }
        }
    }

    /** The toleration and the {@code minDomains} annotation are worked out again, as they were at creation. */
    private void keepTolerationAndSpread() {
        JsonNode constraints = spec.path(SPREAD).deepCopy();
        pod.withObject("/metadata/annotations").remove(MinDomains.ANNOTATION);
        SchedulingMutation.apply(pod);
        if (constraints.isArray() && !minDomains(pod).equals(minDomains(storedPod))) {
            spec.set(SPREAD, constraints);
        }
    }

    private static JsonNode minDomains(JsonNode pod) {
        return pod.at("/metadata/annotations").path(MinDomains.ANNOTATION);
    }

    private void keepPins(JsonNode unpinned) {
        if (spec.at(NodePin.TERMS).isArray() && spec.at(NodePin.TERMS).equals(unpinned.at(NodePin.TERMS))) {
            spec.withArray(NodePin.TERMS).removeAll().addAll(stored.withArray(NodePin.TERMS));
        }
    }

    private void keepTerminationGrace() {
        String field = "terminationGracePeriodSeconds";
        long added = Containers.of(stored)
                .flatMap(container -> PreStopHook.waitOf(PodMutation.preStopCommand(container)).stream())
                .mapToLong(Duration::toSeconds)
                .reduce(0, Math::max);
        if (added > 0 && spec.path(field).asLong() + added == stored.path(field).asLong()) {
            spec.set(field, stored.get(field));
        }
    }

    private void keepContainer(ObjectNode container, JsonNode before) {
        if (!container.path("env").equals(before.path("env"))) {
            PodMutation.setEnv(container, PodMutation.variablesOfBerth(before));
        }
        List<String> hook = PodMutation.preStopCommand(before);
        if (PreStopHook.waitOf(hook)
                .flatMap(wait -> PreStopHook.before(PodMutation.preStopCommand(container), wait.toSeconds()))
                .equals(Optional.of(hook))) {
            container.withObject("/lifecycle").set("preStop", before.at("/lifecycle/preStop"));
        }
        ContainerGpus.of(storedPod).orElse(ContainerGpus.NONE).parts().stream()
                .filter(part -> part.container().equals(container.path("name").asText()))
                .forEach(part -> part.limits().forEach((resource, amount) -> {
                    if (GpuLimits.amountOf(container, resource) == amount) {
                        GpuLimits.set(container, resource, "0");
                    }
                }));
    }
}
