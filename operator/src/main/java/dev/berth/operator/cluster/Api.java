package dev.berth.operator.cluster;

import com.fasterxml.jackson.databind.JsonNode;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.utils.URLUtils;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;

/** Single requests to the API server, where the exact body and the exact answer matter. */
public final class Api {
    /** The admission policies exempt only writes that are made under this name. */
    public static final String FIELD_MANAGER = "berth";

    static final String JSON = "application/json";
    static final String MERGE_PATCH = "application/merge-patch+json";
    static final String JSON_PATCH = "application/json-patch+json";

    private final KubernetesClient client;

    public Api(KubernetesClient client) {
        this.client = client;
    }

    /** Throws unless the server answers with success. */
    String send(String method, String path, String contentType, Object body) {
        HttpRequest request = client.getHttpClient()
                .newHttpRequestBuilder()
                .uri(URLUtils.join(client.getMasterUrl().toString(), path))
                .method(method, contentType, client.getKubernetesSerialization().asJson(body))
                .timeout(client.getConfiguration().getRequestTimeout(), TimeUnit.MILLISECONDS)
                .build();
        HttpResponse<String> response;
        try {
            response = client.getHttpClient().sendAsync(request, String.class).get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new KubernetesClientException("interrupted", e);
        } catch (ExecutionException e) {
            throw new KubernetesClientException("the API server did not answer: " + e.getCause(), e);
        }
        if (!response.isSuccessful()) {
            throw new KubernetesClientException(messageIn(response.body()), response.code(), null);
        }
        return response.body();
    }

    public void create(String collection, Object object) {
        send("POST", collection + "?fieldManager=" + FIELD_MANAGER, JSON, object);
    }

    <T> T patch(String path, String contentType, Object patch, Class<T> type) {
        // Nobody would read a warning of an unknown field, and looking for one takes a second parse.
        String query = "?fieldValidation=Ignore&fieldManager=" + FIELD_MANAGER;
        return client.getKubernetesSerialization().unmarshal(send("PATCH", path + query, contentType, patch), type);
    }

    KubernetesClient client() {
        return client;
    }

    private String messageIn(String body) {
        return body.startsWith("{")
                ? client.getKubernetesSerialization()
                        .unmarshal(body, JsonNode.class)
                        .path("message")
                        .asText()
                : body;
    }
}
