package dev.berth.kube;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Serves {@code /metrics}, {@code /readyz} and {@code /healthz} over plain HTTP. */
public final class StatusServer implements AutoCloseable {
    private final HttpServer server;

    /** On a virtual thread the JDK's BufferedWriter grows a few characters at a time, which costs megabytes for each scrape. */
    private final ExecutorService scrapes = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().name("metrics").daemon().factory());

    public StatusServer(
            InetSocketAddress address, Supplier<String> metrics, BooleanSupplier ready, BooleanSupplier alive)
            throws IOException {
        server = HttpServer.create(address, 0);
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        server.createContext(
                "/metrics",
                exchange -> reply(
                        exchange,
                        200,
                        CompletableFuture.supplyAsync(metrics, scrapes).join()));
        server.createContext("/readyz", exchange -> probe(exchange, ready));
        server.createContext("/healthz", exchange -> probe(exchange, alive));
        server.start();
    }

    @Override
    public void close() {
        server.stop(0);
        scrapes.shutdown();
    }

    private static void probe(HttpExchange exchange, BooleanSupplier check) throws IOException {
        boolean well = check.getAsBoolean();
        reply(exchange, well ? 200 : 503, well ? "ok\n" : "not ok\n");
    }

    private static void reply(HttpExchange exchange, int code, String text) throws IOException {
        try (exchange) {
            byte[] body = text.getBytes(StandardCharsets.UTF_8);
            exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
            exchange.sendResponseHeaders(code, body.length);
            exchange.getResponseBody().write(body);
        }
    }
}
