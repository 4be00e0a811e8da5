package dev.berth.kube;

import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.util.concurrent.TimeUnit;
import jdk.net.ExtendedSocketOptions;
import okhttp3.ConnectionPool;
import okhttp3.Interceptor;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okio.BufferedSink;
import org.jspecify.annotations.Nullable;

/** Sets OkHttp up for every client that speaks to the API server. */
public final class HttpClientFactory extends OkHttpClientFactory {
    /** Under HTTP/1.1 each request in flight has a connection of its own. This many are kept for later requests. */
    public static final int CONNECTIONS = 80;

    /** The API server closes a connection that has been idle for 90 s. */
    private static final int IDLE_SECONDS = 60;

    @Override
    protected void additionalConfig(OkHttpClient.Builder builder) {
        builder.connectionPool(new ConnectionPool(CONNECTIONS, IDLE_SECONDS, TimeUnit.SECONDS))
                .addInterceptor(HttpClientFactory::sendWritesOnce)
                .addNetworkInterceptor(HttpClientFactory::setSocketOptions);
    }

    /** OkHttp repeats a request whose connection breaks, but a write whose answer is lost may have been stored. */
    private static Response sendWritesOnce(Interceptor.Chain chain) throws IOException {
        Request request = chain.request();
        RequestBody body = request.body();
        return chain.proceed(
                body == null
                        ? request
                        : request.newBuilder()
                                .method(request.method(), new OneShotBody(body))
                                .build());
    }

    /**
     * With Nagle's algorithm the end of a large body would wait 40 ms. A server that loses power closes nothing, so the
     * kernel probes a silent connection, and ends a dead one within half a minute.
     */
    private static Response setSocketOptions(Interceptor.Chain chain) throws IOException {
        requireNonNull(chain.connection())
                .socket()
                .setOption(StandardSocketOptions.TCP_NODELAY, true)
                .setOption(StandardSocketOptions.SO_KEEPALIVE, true)
                .setOption(ExtendedSocketOptions.TCP_KEEPIDLE, 10)
                .setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, 5)
                .setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, 3);
        return chain.proceed(chain.request());
    }

    private static final class OneShotBody extends RequestBody {
        private final RequestBody body;

        OneShotBody(RequestBody body) {
            this.body = body;
        }

        @Override
        public boolean isOneShot() {
            return true;
        }

        @Override
        public @Nullable MediaType contentType() {
            return body.contentType();
        }

        @Override
        public long contentLength() throws IOException {
            return body.contentLength();
        }

        @Override
        public void writeTo(BufferedSink sink) throws IOException {
            body.writeTo(sink);
        }
    }
}
