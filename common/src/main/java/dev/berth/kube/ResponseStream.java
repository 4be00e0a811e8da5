package dev.berth.kube;

import io.fabric8.kubernetes.client.http.AsyncBody;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.zip.GZIPInputStream;

/** The body of a response, which is received only as fast as it is read. The client's own stream buffers all of it. */
final class ResponseStream extends InputStream {
    private static final int ERROR_BYTES = 1000;
    private static final int GZIP_BUFFER_BYTES = 64 * 1024;

    /** An empty value marks the end of the body. */
    private final BlockingQueue<Optional<List<ByteBuffer>>> received;

    private final Queue<ByteBuffer> unread = new ArrayDeque<>();
    private final AsyncBody body;
    private final Duration timeout;

    private ResponseStream(BlockingQueue<Optional<List<ByteBuffer>>> received, AsyncBody body, Duration timeout) {
        this.received = received;
        this.body = body;
        this.timeout = timeout;
    }

    /** Sends a GET. It fails unless the server reports success, and whenever nothing arrives within the timeout. */
    static InputStream open(HttpClient client, String url, Duration timeout, boolean compressed)
            throws IOException, InterruptedException, ExecutionException {
        BlockingQueue<Optional<List<ByteBuffer>>> received = new LinkedBlockingQueue<>();
        HttpRequest request = client.newHttpRequestBuilder()
                .uri(url)
                .header("Accept-Encoding", compressed ? "gzip" : "identity")
                .timeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                .build();
        HttpResponse<AsyncBody> response = client.consumeBytes(
                        request, (buffers, _) -> received.add(Optional.of(buffers)))
                .get();
        var _ = response.body().done().whenComplete((_, _) -> received.add(Optional.empty()));
        InputStream stream = new ResponseStream(received, response.body(), timeout);
        if (response.isSuccessful()) {
            return response.headers("Content-Encoding").contains("gzip") ? decompressed(stream) : stream;
        }
        try (stream) {
            throw new IOException("the API server answered " + response.code() + ": "
                    + new String(stream.readNBytes(ERROR_BYTES), StandardCharsets.UTF_8));
        }
    }

    private static InputStream decompressed(InputStream stream) throws IOException {
        try {
            return new GZIPInputStream(stream, GZIP_BUFFER_BYTES);
        } catch (IOException e) {
            stream.close();
            throw e;
        }
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
        while (!unread.isEmpty() || receive()) {
            ByteBuffer next = unread.element();
            if (next.hasRemaining()) {
                int count = Math.min(length, next.remaining());
                next.get(target, offset, count);
                return count;
            }
            unread.remove();
        }
        return -1;
    }

    @Override
    public void close() {
        body.cancel();
    }

    /** Waits for more of the body. Returns false at its end, which is early if the connection broke. */
    private boolean receive() throws IOException {
        try {
            while (unread.isEmpty()) {
                body.consume();
                Optional<List<ByteBuffer>> next = received.poll(timeout.toMillis(), TimeUnit.MILLISECONDS);
                if (next == null) {
                    throw new IOException("the API server stopped sending");
                }
                if (next.isEmpty()) {
                    received.add(next);
                    return false;
                }
                unread.addAll(next.get());
            }
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }
}
