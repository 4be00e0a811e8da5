package dev.berth.operator.client;

import dev.berth.kube.ApiRequest;
import dev.berth.kube.HttpClientFactory;
import dev.berth.kube.RestClient;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;

/** Sends each request from a virtual thread, and hands the parsed answer to the event loop. */
public final class HttpApiServer implements ApiServer {
    private final Semaphore connections = new Semaphore(HttpClientFactory.CONNECTIONS, true);
    private final RestClient client;
    private final Executor loop;

    public HttpApiServer(RestClient client, Executor loop) {
        this.client = client;
        this.loop = loop;
    }

    @Override
    public <T> CompletableFuture<T> send(ApiRequest request, Class<T> answerType) {
        CompletableFuture<T> answer = new CompletableFuture<>();
        Thread.startVirtualThread(() -> {
            try {
                T value = exchange(request, answerType);
                loop.execute(() -> answer.complete(value));
            } catch (RuntimeException e) {
                loop.execute(() -> answer.completeExceptionally(e));
            }
        });
        return answer;
    }

    private <T> T exchange(ApiRequest request, Class<T> answerType) {
        connections.acquireUninterruptibly();
        try {
            return client.send(request, answerType);
        } finally {
            connections.release();
        }
    }
}
