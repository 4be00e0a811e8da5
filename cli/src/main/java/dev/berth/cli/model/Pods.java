package dev.berth.cli.model;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.Names;
import dev.berth.api.PodRequests;
import dev.berth.cli.text.Json;
import java.util.Set;

/** Questions about a pod as the API server sends it. */
public final class Pods {
    private Pods() {}

    public static boolean isLiving(JsonNode pod) {
        return !pod.path("metadata").has("deletionTimestamp")
                && !Set.of("Succeeded", "Failed")
                        .contains(pod.at("/status/phase").asText());
    }

    public static boolean isAskedToLeave(JsonNode pod) {
        return requests(pod).eviction().isPresent();
    }

    /** While a pod has a request, Berth may have detached it from its Job, which is then an owner but not the controller. */
    public static boolean wouldBeCreatedAgain(JsonNode pod) {
        boolean mayBeDetached = requests(pod).jobFinalizerRemoved();
        return pod.at("/metadata/ownerReferences")
                .valueStream()
                .filter(owner -> mayBeDetached || owner.path("controller").asBoolean())
                .anyMatch(owner ->
                        Names.RECREATING_KINDS.contains(owner.path("kind").asText()));
    }

    private static PodRequests requests(JsonNode pod) {
        return PodRequests.read(Json.strings(pod.at("/metadata/annotations")));
    }
}
