package dev.berth.operator.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.utils.URLUtils;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Sends each request from a virtual thread, and hands the parsed answer to the event loop. */
public final class HttpApiServer implements ApiServer {
    /** The JDK's HTTP/2 client fails a request past the server's limit of streams, which may be as low as 100. */
    private final Semaphore streams = new Semaphore(80, true);

    private final KubernetesClient client;
    private final Executor loop;

    public HttpApiServer(KubernetesClient client, Executor loop) {
        this.client = client;
        this.loop = loop;
    }

    @Override
    public <T> CompletableFuture<T> send(ApiRequest request, Class<T> answerType) {
        CompletableFuture<T> answer = new CompletableFuture<>();
        Thread.startVirtualThread(() -> {
            try {
                T value = client.getKubernetesSerialization().unmarshal(exchange(request), answerType);
                loop.execute(() -> answer.complete(value));
            } catch (RuntimeException e) {
                loop.execute(() -> answer.completeExceptionally(e));
            }
        });
        return answer;
    }

    private String exchange(ApiRequest request) {
        HttpRequest.Builder http = client.getHttpClient()
                .newHttpRequestBuilder()
                .uri(URLUtils.join(client.getMasterUrl().toString(), request.path()))
                .timeout(client.getConfiguration().getRequestTimeout(), TimeUnit.MILLISECONDS);
        if (request.body() != null) {
            http.method(
                    request.method(),
                    request.contentType(),
                    client.getKubernetesSerialization().asJson(request.body()));
        }
        HttpResponse<String> response;
        streams.acquireUninterruptibly();
        try {
            response =
                    client.getHttpClient().sendAsync(http.build(), String.class).join();
        } catch (CompletionException e) {
            throw new ApiException(0, message("the API server did not answer: " + e.getCause()));
        } finally {
            streams.release();
        }
        String body = response.body();
        if (!response.isSuccessful()) {
            throw new ApiException(
                    response.code(),
                    body.startsWith("{")
                            ? client.getKubernetesSerialization().unmarshal(body, JsonNode.class)
                            : message(body));
        }
        return body;
    }

    private static JsonNode message(String text) {
        return JsonNodeFactory.instance.objectNode().put("message", text);
    }
}
