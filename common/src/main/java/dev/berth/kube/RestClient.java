package dev.berth.kube;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.Interceptor;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientImpl;
import io.fabric8.kubernetes.client.utils.HttpClientUtils;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import okhttp3.Call;
import okhttp3.ConnectionSpec;
import okhttp3.OkHttpClient;
import okhttp3.Protocol;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;

/**
 * Sends JSON requests to the API server on the caller's thread. It takes its TLS settings, its proxy and its credentials
 * from fabric8. It leaves out fabric8's typed client, which hands each request through several threads and loads hundreds
 * of classes.
 */
public final class RestClient implements AutoCloseable {
    /** The API server accepts keys and nesting far beyond Jackson's default limits. */
    private static final StreamReadConstraints UNLIMITED = StreamReadConstraints.builder()
            .maxNestingDepth(Integer.MAX_VALUE)
            .maxNameLength(Integer.MAX_VALUE)
            .build();

    private static final int ERROR_BYTES = 64 * 1024;

    private static final Interceptor.RequestTags NO_TAGS = new Interceptor.RequestTags() {
        @Override
        public <T> @Nullable T getTag(Class<T> type) {
            return null;
        }
    };

    @JsonIgnoreProperties("managedFields")
    private interface WithoutManagedFields {}

    /** Runs a call under a time limit. */
    private interface Execution {
        Response run(Call call) throws IOException;
    }

    private final String server;
    private final Duration timeout;
    private final HttpClient fabric8;
    private final Collection<Interceptor> credentials;
    private final OkHttpClient http;
    private final ObjectMapper mapper;

    /** It has no mix-ins, so that a field which is left unread is still written. */
    private final ObjectMapper writer;

    /** Each mix-in is a Jackson mix-in for a class of the model, which can leave fields unread. */
    public RestClient(Config config, Map<Class<?>, Class<?>> mixIns) {
        server = config.getMasterUrl().replaceFirst("/$", "");
        timeout = Duration.ofMillis(config.getRequestTimeout());
        HttpClient.Factory factory = new HttpClientFactory();
        fabric8 = factory.newBuilder(config).build();
        credentials =
                HttpClientUtils.createApplicableInterceptors(config, factory).values();
        OkHttpClient configured = ((OkHttpClientImpl) fabric8).getOkHttpClient();
        http = configured
                .newBuilder()
                .connectionSpecs(configured.connectionSpecs().stream()
                        .map(RestClient::withJvmCiphers)
                        .toList())
                .protocols(List.of(Protocol.HTTP_1_1))
                .build();
        // Users choose the keys of labels, so the parser keeps no table of them.
        mapper = new ObjectMapper(JsonFactory.builder()
                .streamReadConstraints(UNLIMITED)
                .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                .build());
        // The constructor sets the mapper up for fabric8's classes.
        var _ = new KubernetesSerialization(mapper, false);
        writer = new ObjectMapper();
        var _ = new KubernetesSerialization(writer, false);
        mapper.addMixIn(ObjectMeta.class, WithoutManagedFields.class);
        mixIns.forEach(mapper::addMixIn);
    }

    public String server() {
        return server;
    }

    public <T extends HasMetadata> ObjectDecoder<T> decoder(Class<T> type) {
        return new ObjectDecoder<>(mapper, type);
    }

    /**
     * Returns the answer. {@code JsonNode.class} takes any.
     *
     * @throws ApiException if the server refuses the request, or does not answer in time
     */
    public <T> T send(ApiRequest request, Class<T> answerType) {
        try {
            Request.Builder builder = newRequest(request.path(), false).header("Accept", request.accept());
            if (request.body() != null) {
                builder.header("Content-Type", request.contentType())
                        .method(request.method(), RequestBody.create(writer.writeValueAsBytes(request.body())));
            }
            try (Response response = execute(http, builder.build(), call -> {
                call.timeout().timeout(timeout.toMillis(), TimeUnit.MILLISECONDS);
                return call.execute();
            })) {
                return mapper.readValue(response.body().string(), answerType);
            }
        } catch (JsonProcessingException e) {
            throw new ApiException(0, "cannot read the API server's answer: " + e.getOriginalMessage());
        } catch (IOException e) {
            // If the server has gone, the idle connections are dead too, and each would fail another write.
            http.connectionPool().evictAll();
            throw new ApiException(0, "the API server did not answer: " + e);
        }
    }

    /** Returns the object at this path, or nothing if there is none. It fails as {@link #send} does. */
    public <T> Optional<T> find(String path, Class<T> type) {
        try {
            return Optional.of(send(ApiRequest.get(path), type));
        } catch (ApiException e) {
            if (e.code() != HttpURLConnection.HTTP_NOT_FOUND) {
                throw e;
            }
            return Optional.empty();
        }
    }

    /** Returns the body of a GET, which is received only as fast as it is read, and fails if it stalls. */
    InputStream list(String path, boolean compressed) throws IOException {
        return execute(
                        http.newBuilder().readTimeout(timeout).build(),
                        newRequest(path, compressed).build(),
                        Call::execute)
                .body()
                .byteStream();
    }

    /** Returns the body of a GET that must begin in the usual time, and may then be silent for this long. */
    InputStream watch(String path, Duration silence) throws IOException {
        return execute(
                        http.newBuilder().readTimeout(silence).build(),
                        newRequest(path, false).build(),
                        this::awaitHeaders)
                .body()
                .byteStream();
    }

    @Override
    public void close() {
        http.connectionPool().evictAll();
        fabric8.close();
    }

    private Request.Builder newRequest(String path, boolean compressed) {
        Request.Builder request = new Request.Builder().url(server + path);
        // OkHttp asks for gzip, and undoes it, unless this header is set.
        return compressed ? request : request.header("Accept-Encoding", "identity");
    }

    private Response awaitHeaders(Call call) throws IOException {
        CompletableFuture<Boolean> late =
                new CompletableFuture<Boolean>().completeOnTimeout(true, timeout.toMillis(), TimeUnit.MILLISECONDS);
        var _ = late.thenRun(call::cancel);
        try {
            return call.execute();
        } finally {
            late.cancel(false);
        }
    }

    private Response execute(OkHttpClient client, Request request, Execution execution) throws IOException {
        Response response = execution.run(client.newCall(withCredentials(request)));
        if (response.code() == HttpURLConnection.HTTP_UNAUTHORIZED) {
            response.close();
            renewCredentials();
            response = execution.run(client.newCall(withCredentials(request)));
        }
        return checked(response);
    }

    private Request withCredentials(Request request) {
        HttpRequest.Builder signed = fabric8.newHttpRequestBuilder().uri(server);
        HttpRequest plain = signed.build();
        credentials.forEach(each -> each.before(signed, plain, NO_TAGS));
        Request.Builder copy = request.newBuilder();
        signed.build().headers().forEach((name, values) -> values.forEach(value -> copy.addHeader(name, value)));
        return copy.build();
    }

    /** Fabric8 renews an expired token, in the configuration that both clients share, when its own request is refused. */
    private void renewCredentials() {
        HttpRequest request = fabric8.newHttpRequestBuilder()
                .uri(server + "/api")
                .timeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                .build();
        var _ = fabric8.sendAsync(request, byte[].class).handle((_, _) -> true).join();
    }

    private Response checked(Response response) throws IOException {
        if (response.isSuccessful()) {
            return response;
        }
        try (response) {
            String body = response.peekBody(ERROR_BYTES).string();
            try {
                throw new ApiException(response.code(), mapper.readTree(body));
            } catch (JsonProcessingException e) {
                throw new ApiException(response.code(), body);
            }
        }
    }

    /** OkHttp would put its own order of ciphers in place of the one that the launcher has chosen. */
    private static ConnectionSpec withJvmCiphers(ConnectionSpec spec) {
        return spec.isTls()
                ? new ConnectionSpec.Builder(spec).allEnabledCipherSuites().build()
                : spec;
    }
}
