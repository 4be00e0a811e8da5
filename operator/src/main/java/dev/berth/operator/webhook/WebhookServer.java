package dev.berth.operator.webhook;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.berth.request.Text;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves AdmissionReviews over TLS. */
public final class WebhookServer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(WebhookServer.class);
    private static final ObjectMapper JSON = new ObjectMapper();

    /** The API server takes objects of up to 3 MiB, and an update sends two. */
    private static final int LARGEST_BODY = 8 << 20;

    /** A parsed review takes many times its length, so reviews longer than this take turns. Shorter ones never wait. */
    private static final int SMALL_BODY = 64 << 10;

    /** How many bytes of large reviews each route handles at once. A review longer than this is handled alone. */
    private static final int LARGE_BYTES_AT_ONCE = 4 << 20;

    private static final Duration LONGEST_WAIT = Duration.ofSeconds(10);

    private final HttpsServer server;

    public WebhookServer(
            InetSocketAddress address,
            SSLContext tls,
            PodAdmission pods,
            ResourceAdmission resources,
            EvictionAdmission evictions,
            QueueAdmission queues)
            throws IOException {
        // With Nagle's algorithm each answer's body would wait 40 ms behind its headers.
        System.setProperty("sun.net.httpserver.nodelay", "true");
        server = HttpsServer.create(address, 512);
        server.setHttpsConfigurator(new HttpsConfigurator(tls));
        // A GpuWorkload's review waits for the review of its pod, so the threads must not run out.
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        route("/adoption", pods::adoption);
        route("/pods", pods::pod);
        route("/reapplied-pods", ReappliedPod::review);
        route("/ephemeral-containers", pods::ephemeralContainers);
        route("/templates", pods::template);
        route("/evictions", evictions::eviction);
        route("/deletions", evictions::deletion);
        route("/arrivals", resources::arrival);
        route("/gpuworkloads", resources::workload);
        route("/powerpolicies", resources::policy);
        route("/gpuqueues", queues::queue);
        route("/namespaces", NamespaceAdmission::namespace);
        server.start();
    }

    @Override
    public void close() {
        server.stop(1);
    }

    private void route(String path, Function<WebhookRequest, WebhookRequest.Answer> admission) {
        // Routes do not share turns, because a GpuWorkload's review waits for the review of its pod.
        Semaphore turns = new Semaphore(LARGE_BYTES_AT_ONCE, true);
        server.createContext(path, exchange -> {
            try (exchange) {
                serveInTurn(exchange, turns, admission);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            } catch (RuntimeException e) {
                LOG.error("A review at {} failed", path, e);
            }
        });
    }

    private static void serveInTurn(
            HttpExchange exchange, Semaphore turns, Function<WebhookRequest, WebhookRequest.Answer> admission)
            throws IOException, InterruptedException {
        String header = exchange.getRequestHeaders().getFirst("Content-Length");
        long length = header == null ? LARGEST_BODY : Long.parseLong(header);
        int bytes = (int) Math.min(length, LARGE_BYTES_AT_ONCE);
        if (length > LARGEST_BODY) {
            exchange.sendResponseHeaders(413, -1);
        } else if (length <= SMALL_BODY) {
            serve(exchange, admission);
        } else if (turns.tryAcquire(bytes, LONGEST_WAIT.toSeconds(), TimeUnit.SECONDS)) {
            try {
                serve(exchange, admission);
            } finally {
                turns.release(bytes);
            }
        } else {
            exchange.sendResponseHeaders(429, -1);
        }
    }

    private static void serve(HttpExchange exchange, Function<WebhookRequest, WebhookRequest.Answer> admission)
            throws IOException {
        JsonNode request;
        try {
            request = JSON.readTree(exchange.getRequestBody().readNBytes(LARGEST_BODY))
                    .path("request");
        } catch (JsonProcessingException e) {
            request = JSON.missingNode();
        }
        if (!(request.path(request.path("operation").asText().equals("DELETE") ? "oldObject" : "object")
                instanceof ObjectNode object)) {
            exchange.sendResponseHeaders(400, -1);
            return;
        }
        WebhookRequest review = new WebhookRequest(
                request.path("namespace").asText(),
                request.at("/userInfo/username").asText(),
                object,
                request.path("oldObject"),
                request.path("dryRun").asBoolean());
        ObjectNode reply =
                JSON.createObjectNode().put("apiVersion", "admission.k8s.io/v1").put("kind", "AdmissionReview");
        fill(reply.putObject("response").put("uid", request.path("uid").asText()), admission.apply(review));
        byte[] body = JSON.writeValueAsBytes(reply);
        exchange.getResponseHeaders().set("Content-Type", "application/json");
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
    }

    private static void fill(ObjectNode response, WebhookRequest.Answer answer) throws JsonProcessingException {
        switch (answer) {
            case WebhookRequest.Deny deny ->
                response.put("allowed", false)
                        .putObject("status")
                        .put("code", deny.code())
                        .put("reason", deny.code() == 400 ? "BadRequest" : "TooManyRequests")
                        .put("message", Text.line(deny.message(), 4000));
            case WebhookRequest.Allow allow -> {
                response.put("allowed", true);
                allow.warnings()
                        .forEach(warning ->
                                response.withArrayProperty("warnings").add(Text.line(warning, 1000)));
                if (!allow.changes().isEmpty()) {
                    ArrayNode patch = JSON.createArrayNode();
                    allow.changes()
                            .forEach((path, value) -> patch.addObject()
                                    .put("op", "add")
                                    .put("path", path)
                                    .set("value", value));
                    response.put("patchType", "JSONPatch").put("patch", JSON.writeValueAsBytes(patch));
                }
            }
        }
    }
}
