package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.adoption.Adoption;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.client.ApiServer;
import dev.berth.request.GangKey;
import dev.berth.request.InvalidValueException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;

/**
 * Keeps a gang whose size is an annotation of the pod's controller. KAI and Volcano make a PodGroup from that, but only
 * for pods that name their scheduler, which an adopted pod no longer does.
 */
final class GangAdoption {
    private static final List<String> SIZE_ANNOTATIONS =
            List.of("kai.scheduler/batch-min-member", "scheduling.volcano.sh/group-min-member");
    private static final Map<String, String> COLLECTIONS =
            Map.of("batch/v1 Job", "jobs", "apps/v1 ReplicaSet", "replicasets", "apps/v1 StatefulSet", "statefulsets");

    private GangAdoption() {}

    /**
     * Copies the size to a pod that is about to be adopted.
     *
     * @throws InvalidValueException if the controller cannot be read, so that no member starts by itself
     */
    static void copySize(ApiServer api, String namespace, ObjectNode pod) {
        JsonNode annotations = pod.at("/metadata/annotations");
        JsonNode owner = GangCheck.controllerOf(pod).orElse(MissingNode.getInstance());
        String apiVersion = owner.path("apiVersion").asText();
        String collection =
                COLLECTIONS.get(apiVersion + " " + owner.path("kind").asText());
        String name = owner.path("name").asText();
        if (collection == null
                || !name.matches("[a-z0-9][a-z0-9.-]{0,252}")
                || annotations.has(GangKey.SIZE.annotation())
                || pod.at("/spec/schedulerName")
                        .asText(Adoption.DEFAULT_SCHEDULER)
                        .equals(Adoption.DEFAULT_SCHEDULER)
                || !Adoption.wouldAdopt(pod)) {
            return;
        }
        String path = "/apis/" + apiVersion + "/namespaces/" + namespace + "/" + collection + "/" + name;
        try {
            ApiException.unlessMissing(api.send(ApiRequest.get(path), JsonNode.class)).join().stream()
                    .filter(controller -> controller.at("/metadata/uid").equals(owner.path("uid")))
                    .flatMap(controller -> SIZE_ANNOTATIONS.stream().map(controller.at("/metadata/annotations")::path))
                    .map(JsonNode::asText)
                    .filter(size -> size.matches("[1-9]\\d{0,8}"))
                    .findFirst()
                    .ifPresent(size -> pod.withObject("/metadata/annotations").put(GangKey.SIZE.annotation(), size));
        } catch (CompletionException failure) {
            throw new InvalidValueException(
                    "Berth cannot read whether the pod's controller is a gang, so the pod has to be created again: "
                            + ApiException.of(failure).message());
        }
    }
}
