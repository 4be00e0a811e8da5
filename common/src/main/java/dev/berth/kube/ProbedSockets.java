package dev.berth.kube;

import static java.net.http.WebSocket.NORMAL_CLOSURE;

import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.WebSocket;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Makes HTTP clients that send an empty message down each WebSocket now and then. The API server ignores it, and on a
 * dead connection it fails, which starts the watch again.
 *
 * <p>Without it a watch can stay deaf for ten minutes. A server that loses power closes nothing, and the JDK's client
 * does not report a connection that ends while a message is still being handled.
 */
public final class ProbedSockets implements HttpClient.Factory {
    private static final Duration INTERVAL = Duration.ofSeconds(10);

    /** The types on the way from a factory to a socket. The client library has no hook for the latter. */
    private static final Set<Class<?>> WRAPPED = Set.of(
            HttpClient.Builder.class, HttpClient.DerivedClientBuilder.class, HttpClient.class, WebSocket.Builder.class);

    private final HttpClient.Factory plain = new JdkHttpClientFactory();
    private final Duration interval;

    public ProbedSockets() {
        this(INTERVAL);
    }

    ProbedSockets(Duration interval) {
        this.interval = interval;
    }

    @Override
    public HttpClient.Builder newBuilder() {
        return (HttpClient.Builder) wrap(plain.newBuilder(), HttpClient.Builder.class);
    }

    private Object wrap(Object target, Class<?> type) {
        return Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (_, method, args) -> call(target, method, args));
    }

    private @Nullable Object call(Object target, Method method, Object @Nullable [] args) throws Throwable {
        Object result;
        try {
            result = method.invoke(target, args);
        } catch (InvocationTargetException e) {
            throw e.getTargetException();
        }
        if (target instanceof WebSocket.Builder && result instanceof CompletableFuture<?> opening) {
            var _ = opening.thenAccept(socket -> Thread.startVirtualThread(() -> probe((WebSocket) socket)));
        }
        return WRAPPED.contains(method.getReturnType()) ? wrap(result, method.getReturnType()) : result;
    }

    private void probe(WebSocket socket) {
        try {
            do {
                Thread.sleep(interval);
            } while (socket.send(ByteBuffer.allocate(0)));
            // This fails too, and only that failure makes the client library give the socket up.
            socket.sendClose(NORMAL_CLOSURE, "");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
