package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** One stored version of an object. Its JSON is never changed. */
record ApiObject(Kind kind, ObjectNode json) {
    static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

    static String key(String namespace, String name) {
        return namespace.isEmpty() ? name : namespace + "/" + name;
    }

    HasMetadata typed() {
        return SERIALIZATION.convertValue(json, kind.type());
    }

    String key() {
        return key(namespace(), name());
    }

    String namespace() {
        return metadata().path("namespace").asText();
    }

    String name() {
        return metadata().path("name").asText();
    }

    String uid() {
        return metadata().path("uid").asText();
    }

    String version() {
        return metadata().path("resourceVersion").asText();
    }

    JsonNode metadata() {
        return json.path("metadata");
    }

    JsonNode spec() {
        return json.path("spec");
    }

    JsonNode status() {
        return json.path("status");
    }

    Map<String, String> annotations() {
        Map<String, String> annotations = new HashMap<>();
        metadata().path("annotations").forEachEntry((key, value) -> annotations.put(key, value.asText()));
        return annotations;
    }

    String label(String key) {
        return metadata().path("labels").path(key).asText();
    }

    boolean deleting() {
        return metadata().has("deletionTimestamp");
    }

    Stream<JsonNode> owners() {
        return metadata().path("ownerReferences").valueStream();
    }

    Optional<JsonNode> controller() {
        return owners().filter(owner -> owner.path("controller").asBoolean()).findFirst();
    }

    boolean isControlledBy(ApiObject owner) {
        return controller()
                .filter(reference -> reference.path("uid").asText().equals(owner.uid()))
                .isPresent();
    }

    boolean hasCondition(String type) {
        return status().path("conditions")
                .valueStream()
                .anyMatch(condition -> condition.path("type").asText().equals(type)
                        && condition.path("status").asText().equals("True"));
    }

    String phase() {
        return status().path("phase").asText();
    }

    boolean succeeded() {
        return phase().equals("Succeeded");
    }

    boolean ended() {
        return succeeded() || phase().equals("Failed");
    }

    /** Whether a controller counts this pod as one of its replicas. */
    boolean active() {
        return !ended() && !deleting();
    }

    boolean gated() {
        return !spec().path("schedulingGates").isEmpty();
    }

    String nodeName() {
        return spec().path("nodeName").asText();
    }

    boolean hasJobFinalizer() {
        return metadata()
                .path("finalizers")
                .valueStream()
                .anyMatch(each -> each.asText().equals(Names.JOB_FINALIZER));
    }
}
