package dev.berth.agent.kube;

import com.fasterxml.jackson.databind.JsonNode;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.internal.OperationSupport;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.fabric8.kubernetes.client.utils.URLUtils;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;

/**
 * Updates a status and asks for only the metadata in return. The client library's own call has the whole object sent
 * back, which the watch delivers anyway.
 */
final class StatusUpdate {
    private static final String METADATA_ONLY =
            "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

    private StatusUpdate() {}

    /**
     * Returns the object's new resource version.
     *
     * @throws KubernetesClientException with the code 0 if the API server did not answer
     */
    static String send(KubernetesClient client, String path, HasMetadata object) {
        KubernetesSerialization json = client.getKubernetesSerialization();
        HttpRequest request = client.getHttpClient()
                .newHttpRequestBuilder()
                .uri(URLUtils.join(client.getMasterUrl().toString(), path, "status") + "?fieldValidation=Ignore")
                .header("Accept", METADATA_ONLY)
                .timeout(client.getConfiguration().getRequestTimeout(), TimeUnit.MILLISECONDS)
                .put("application/json", json.asJson(object))
                .build();
        HttpResponse<String> response;
        try {
            response = client.getHttpClient().sendAsync(request, String.class).join();
        } catch (CompletionException e) {
            throw new KubernetesClientException("The API server did not answer", e.getCause());
        }
        if (!response.isSuccessful()) {
            throw new KubernetesClientException(OperationSupport.createStatus(response, json));
        }
        return json.unmarshal(response.body(), JsonNode.class)
                .at("/metadata/resourceVersion")
                .asText();
    }
}
