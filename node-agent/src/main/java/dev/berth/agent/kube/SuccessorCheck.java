package dev.berth.agent.kube;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.berth.kube.ApiException;
import dev.berth.kube.RestClient;
import java.net.HttpURLConnection;
import java.util.Optional;

/** Tells whether another agent will follow this one on its node. */
public record SuccessorCheck(RestClient client, String namespace, String node) {
    /** Returns nothing if the API server does not answer. */
    public Optional<Boolean> isExpected() {
        try {
            JsonNode daemonSet = get("/apis/apps/v1/namespaces/" + namespace + "/daemonsets/berth-agent");
            JsonNode labels = get("/api/v1/nodes/" + node).at("/metadata/labels");
            return Optional.of(daemonSet.has("spec")
                    && !daemonSet.path("metadata").has("deletionTimestamp")
                    && daemonSet
                            .at("/spec/template/spec/nodeSelector")
                            .propertyStream()
                            .allMatch(wanted -> wanted.getValue().equals(labels.get(wanted.getKey()))));
        } catch (ApiException e) {
            // An uninstall deletes the agent's account and its rights.
            return Optional.of(false)
                    .filter(_ -> e.code() == HttpURLConnection.HTTP_UNAUTHORIZED
                            || e.code() == HttpURLConnection.HTTP_FORBIDDEN);
        }
    }

    private JsonNode get(String path) {
        return client.find(path, JsonNode.class).orElseGet(JsonNodeFactory.instance::missingNode);
    }
}
