package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.adoption.Containers;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import java.util.UUID;

/** Gives a pod the ResourceClaim through which it gets its GPUs and its {@code BERTH_DIR} by DRA. */
final class ClaimMutation {
    private ClaimMutation() {}

    /** The name is new for every pod, so no pod can choose the claim of another. */
    static void addClaim(ObjectNode pod) {
        String name = Names.CLAIM + "-" + UUID.randomUUID();
        pod.withObject("/metadata/annotations").put(PodAnnotation.CLAIM.key(), name);
        pod.withArray("/spec/resourceClaims")
                .addObject()
                .put("name", Names.CLAIM)
                .put("resourceClaimName", name);
    }

    /** {@code part} is the container's place among those that divide the grant, and is negative if they share it. */
    static void useClaim(ObjectNode container, int part) {
        container
                .withArray("/resources/claims")
                .addObject()
                .put("name", Names.CLAIM)
                .put("request", part < 0 ? Names.CLAIM_REQUEST : Names.claimRequestOf(part));
    }

    /** Takes off what an earlier call has added, or what the copy of an earlier pod brings along. */
    static void removeClaim(ObjectNode spec) {
        removeNamed(spec.path("resourceClaims"), Names.CLAIM);
        Containers.of(spec).forEach(container -> removeNamed(container.at("/resources/claims"), Names.CLAIM));
    }

    /** The copy of a pod from before DRA has a volume in the place where the claim mounts its folder. */
    static void removeVolume(ObjectNode spec) {
        removeNamed(spec.path("volumes"), Names.SHARED_VOLUME);
        Containers.of(spec).forEach(container -> removeNamed(container.path("volumeMounts"), Names.SHARED_VOLUME));
    }

    private static void removeNamed(JsonNode list, String name) {
        if (list instanceof ArrayNode items) {
            items.removeIf(item -> item.path("name").asText().equals(name));
        }
    }
}
