package dev.berth.agent.kube;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;

/** Tells whether another agent will follow this one on its node. */
public record SuccessorCheck(KubernetesClient client, String namespace, String node) {
    /** An API server that does not answer says nothing, so a successor is then expected. */
    public boolean isExpected() {
        try {
            JsonNode daemonSet = get("/apis/apps/v1/namespaces/" + namespace + "/daemonsets/berth-agent");
            JsonNode labels = get("/api/v1/nodes/" + node).at("/metadata/labels");
            return daemonSet.has("spec")
                    && !daemonSet.path("metadata").has("deletionTimestamp")
                    && daemonSet
                            .at("/spec/template/spec/nodeSelector")
                            .propertyStream()
                            .allMatch(wanted -> wanted.getValue().equals(labels.get(wanted.getKey())));
        } catch (KubernetesClientException e) {
            // An uninstall deletes the agent's account and its rights.
            return e.getCode() != HttpURLConnection.HTTP_UNAUTHORIZED
                    && e.getCode() != HttpURLConnection.HTTP_FORBIDDEN;
        }
    }

    private JsonNode get(String path) {
        return client.getKubernetesSerialization()
                .unmarshal(requireNonNullElse(client.raw(path), "{}"), JsonNode.class);
    }
}
