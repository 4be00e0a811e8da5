package dev.berth.operator.client;

import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import java.util.concurrent.CompletableFuture;

/** Sends single requests. Each future completes on the thread that owns the cache, or fails with {@link ApiException}. */
public interface ApiServer {
    /** {@code JsonNode.class} takes any answer. */
    <T> CompletableFuture<T> send(ApiRequest request, Class<T> answerType);
}
