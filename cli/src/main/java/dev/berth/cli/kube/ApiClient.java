package dev.berth.cli.kube;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.berth.cli.model.CliException;
import dev.berth.cli.text.Json;
import dev.berth.kube.HttpClientFactory;
import dev.berth.request.Text;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;

/**
 * Sends plain JSON requests. It uses fabric8's credentials and transport, but not its typed client, which is slow to
 * start.
 */
public final class ApiClient implements AutoCloseable {
    private static final Pattern NAME = Pattern.compile("[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?");

    private static final int GZIP_BUFFER_BYTES = 64 * 1024;

    private final Config config;
    private final HttpClient http;
    private final Duration timeout;
    private final Consumer<String> warnings;

    public ApiClient(Connection connection, Consumer<String> warnings) {
        this.config = connection.config();
        HttpClient.Factory factory = new HttpClientFactory();
        this.http = factory.newBuilder(config).build();
        this.timeout = connection.timeout();
        this.warnings = warnings;
    }

    /** Returns the name if it is safe to put in a path, and otherwise fails. */
    public static String checked(String what, String name) {
        if (!NAME.matcher(name).matches()) {
            throw new CliException(Text.quote(name) + " cannot be the name of a " + what
                    + "; use lower-case letters, digits and dashes");
        }
        return name;
    }

    public static String query(String key, String value) {
        return "?" + key + "=" + URLEncoder.encode(value, StandardCharsets.UTF_8);
    }

    /** Makes a request that the command can do without. The result is empty if RBAC forbids it. */
    public static <T> Optional<T> ifAllowed(Supplier<T> request) {
        try {
            return Optional.of(request.get());
        } catch (RequestRefusedException e) {
            if (e.lacksRight()) {
                return Optional.empty();
            }
            throw e;
        }
    }

    public String server() {
        return config.getMasterUrl().replaceFirst("/$", "");
    }

    public String contextNamespace() {
        return requireNonNullElse(config.getNamespace(), "default");
    }

    public Optional<JsonNode> find(String path) {
        return unlessMissing(() -> send(path, UnaryOperator.identity()));
    }

    public List<JsonNode> list(String path) {
        return send(path, UnaryOperator.identity()).path("items").valueStream().toList();
    }

    public JsonNode create(String path, JsonNode object) {
        return send(path, request -> request.post("application/json", object.toString()));
    }

    public JsonNode merge(String path, JsonNode patch) {
        return send(path, request -> request.method("PATCH", "application/merge-patch+json", patch.toString()));
    }

    public JsonNode patch(String path, JsonNode steps) {
        return send(path, request -> request.method("PATCH", "application/json-patch+json", steps.toString()));
    }

    public void delete(String path) {
        var _ = unlessMissing(() -> send(path, request -> request.delete("application/json", "{}")));
    }

    @Override
    public void close() {
        http.close();
    }

    private static Optional<JsonNode> unlessMissing(Supplier<JsonNode> request) {
        try {
            return Optional.of(request.get());
        } catch (RequestRefusedException e) {
            if (e.missingObject()) {
                return Optional.empty();
            }
            throw e;
        }
    }

    private JsonNode send(String path, UnaryOperator<HttpRequest.Builder> method) {
        String server = server();
        HttpRequest request = method.apply(http.newHttpRequestBuilder()
                        .uri(URI.create(server + path))
                        .header("Accept", "application/json")
                        .header("Accept-Encoding", "gzip")
                        .timeout(timeout.toMillis(), TimeUnit.MILLISECONDS))
                .build();
        HttpResponse<byte[]> response;
        try {
            response = http.sendAsync(request, byte[].class).get();
        } catch (ExecutionException e) {
            throw new CliException("cannot reach the cluster at " + server + " (" + cause(e)
                    + "); check that it is up, or pick another --context");
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new CliException("interrupted");
        }
        JsonNode answer = bodyOf(response);
        if (!response.isSuccessful()) {
            throw new RequestRefusedException(response.code(), path, answer.toString());
        }
        response.headers("Warning")
                .forEach(header -> warnings.accept(
                        Json.parse(header.replaceFirst("^299 - ", "")).asText(header)));

        if (!answer.isObject()) {
            throw new CliException(
                    server + " does not answer as a Kubernetes API server does; check the server in your kubeconfig");
        }
        return answer;
    }

    /** The API server compresses large answers. The result is a missing node if the body is not JSON. */
    private static JsonNode bodyOf(HttpResponse<byte[]> response) {
        InputStream raw = new ByteArrayInputStream(requireNonNullElse(response.body(), new byte[0]));
        try (InputStream body = response.headers("Content-Encoding").contains("gzip")
                ? new GZIPInputStream(raw, GZIP_BUFFER_BYTES)
                : raw) {
            return Json.parse(body);
        } catch (IOException _) {
            return MissingNode.getInstance();
        }
    }

    private static String cause(ExecutionException failure) {
        String describe = "no connection";
        for (Throwable cause = failure.getCause(); cause != null; cause = cause.getCause()) {
            if (cause instanceof TimeoutException || cause instanceof InterruptedIOException) {
                return "timed out";
            }
            if (cause.getMessage() != null && !cause.getMessage().startsWith("java.")) {
                describe = cause.getMessage();
            }
        }
        return describe;
    }
}
