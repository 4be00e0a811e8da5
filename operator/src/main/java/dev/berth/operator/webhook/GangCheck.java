package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.request.GangKey;
import dev.berth.request.GangRequest;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the gangs that can never form, because nothing would create enough pods at once. */
final class GangCheck {
    private static final String SIZE = GangKey.SIZE.annotation();
    private static final String ADD_NAME = "or name a gang that other pods join with " + GangKey.NAME.annotation();

    private GangCheck() {}

    /** Throws {@link InvalidValueException} for a pod that nothing else can join. */
    static void checkPod(JsonNode pod) {
        if (requestOf(pod).flatMap(GangRequest::sizeOfController).isPresent()
                && controllerOf(pod).isEmpty()) {
            throw new InvalidValueException(SIZE + " needs " + GangKey.NAME.annotation()
                    + " too, because no controller creates the gang's other pods; give all the members one name");
        }
    }

    /**
     * Returns the warnings for an object and its pod template. What can never work is refused only in a new object, so
     * that a stored one can still be changed.
     *
     * @throws InvalidValueException if the object is refused
     */
    static List<String> checkController(JsonNode object, JsonNode template, boolean isNew) {
        GangRequest gang = requestOf(template).orElse(null);
        boolean owned = controllerOf(object).isPresent();
        String kind = object.path("kind").asText();
        // A Deployment and a LeaderWorkerSet spread a gang over several objects, and grow them step by step.
        if (gang == null || (owned && !kind.equals("Job"))) {
            return List.of();
        }
        if (gang.size().isEmpty()) {
            return gang.topology().isEmpty() || owned
                    ? List.of()
                    : List.of(GangKey.TOPOLOGY.annotation() + " has an effect only on a gang. Add " + SIZE
                            + " unless the pods belong to a pod group.");
        }
        JsonNode spec = kind.equals("CronJob") ? object.at("/spec/jobTemplate/spec") : object.path("spec");
        Optional<String> problem = gang.sizeOfController().flatMap(size -> problem(kind, spec, size));
        if (problem.isPresent() && isNew) {
            throw new InvalidValueException(problem.get());
        }
        return problem.map(text -> List.of(text + ".")).orElseGet(() -> warnings(kind, spec, gang));
    }

    static Optional<JsonNode> controllerOf(JsonNode object) {
        return object.at("/metadata/ownerReferences")
                .valueStream()
                .filter(owner -> owner.path("controller").asBoolean())
                .findFirst();
    }

    private static Optional<String> problem(String kind, JsonNode spec, int size) {
        if (startsInOrder(kind, spec)) {
            return Optional.of(SIZE + " is " + size
                    + ", but the StatefulSet creates each pod only after the one before it is ready;"
                    + " set spec.podManagementPolicy to Parallel");
        }
        int pods = Math.min(
                spec.path("parallelism").asInt(1), spec.path("completions").asInt(Integer.MAX_VALUE));
        if (kind.endsWith("Job") && pods > 0 && pods < size) {
            return Optional.of(SIZE + " is " + size + ", but the Job runs only " + pods
                    + " at once; raise its parallelism and completions, " + ADD_NAME);
        }
        return Optional.empty();
    }

    /** Too few replicas are no error, because they may be scaled up later. */
    private static List<String> warnings(String kind, JsonNode spec, GangRequest gang) {
        List<String> warnings = new ArrayList<>();
        int replicas = spec.path("replicas").asInt();
        gang.sizeOfController()
                .filter(size -> replicas > 0 && replicas < size)
                .ifPresent(size -> warnings.add(SIZE + " is " + size + ", but spec.replicas is " + replicas
                        + ", so no pod starts. Raise it, " + ADD_NAME + "."));
        if (kind.equals("Deployment")
                && gang.sizeOfController().isPresent()
                && !spec.at("/strategy/type").asText().equals("Recreate")) {
            warnings.add(
                    "Each ReplicaSet is a gang of its own, so a rolling update stalls if it creates fewer pods than "
                            + SIZE + ". Set spec.strategy.type to Recreate, or name the gang with "
                            + GangKey.NAME.annotation() + ".");
        }
        if (startsInOrder(kind, spec) && replicas > 1 && gang.size().orElse(1) > 1) {
            warnings.add(
                    "The StatefulSet creates each pod only after the one before it is ready, so only its first pod counts towards "
                            + SIZE + ". Set spec.podManagementPolicy to Parallel.");
        }
        return warnings;
    }

    private static boolean startsInOrder(String kind, JsonNode spec) {
        return kind.equals("StatefulSet")
                && !spec.path("podManagementPolicy").asText().equals("Parallel");
    }

    /** Empty for a pod that is not Berth's. {@link PodCheck} has already refused values that cannot be read. */
    private static Optional<GangRequest> requestOf(JsonNode pod) {
        Map<String, String> annotations = new HashMap<>();
        pod.at("/metadata/annotations").forEachEntry((key, value) -> annotations.put(key, value.asText()));
        return Optional.of(annotations).filter(RequestKey::requested).map(GangRequest::parse);
    }
}
