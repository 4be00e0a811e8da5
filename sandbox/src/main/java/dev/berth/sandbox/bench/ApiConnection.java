package dev.berth.sandbox.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.cluster.Kubeconfig;
import dev.berth.sandbox.home.SandboxDir;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.util.Locale;
import java.util.function.Consumer;
import javax.net.ssl.SSLSocket;

/**
 * One blocking HTTP/1.1 connection to a sandbox's API server, for one thread. The Kubernetes client library passes each
 * request and event through several threads and builds typed objects, which adds milliseconds to what is being timed.
 */
final class ApiConnection implements AutoCloseable {
    private static final int REQUEST_TIMEOUT_MS = 120_000;

    private final Socket socket;
    private final InputStream input;
    private final String commonHeaders;

    private ApiConnection(Socket socket, String token) throws IOException {
        this.socket = socket;
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(REQUEST_TIMEOUT_MS);
        input = new BufferedInputStream(socket.getInputStream());
        commonHeaders = "Host: localhost\r\nAuthorization: Bearer " + token + "\r\nContent-Type: application/json\r\n";
    }

    static ApiConnection open(SandboxDir dir) {
        Config config = Kubeconfig.read(dir.kubeconfig());
        URI server = URI.create(config.getMasterUrl());
        try {
            SSLSocket socket = (SSLSocket) SSLUtils.sslContext(null, SSLUtils.trustManagers(config))
                    .getSocketFactory()
                    .createSocket(server.getHost(), server.getPort());
            // This program runs without the optimizing compiler, and only that one has fast code for AES-GCM.
            socket.setEnabledCipherSuites(new String[] {"TLS_CHACHA20_POLY1305_SHA256"});
            return new ApiConnection(socket, requireNonNullElse(config.getOauthToken(), config.getAutoOAuthToken()));
        } catch (IOException | GeneralSecurityException e) {
            throw new SandboxException("could not connect to " + server + ": " + e.getMessage(), e);
        }
    }

    /** Returns the body of the response, and throws unless the request succeeded. */
    String send(String method, String path, String body) {
        ByteArrayOutputStream response = new ByteArrayOutputStream();
        try {
            exchange(method, path, body, response::writeBytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return response.toString(UTF_8);
    }

    /** Passes on each line of a watch as it arrives, until the server ends the watch. */
    void watch(String path, Consumer<String> events) throws IOException {
        socket.setSoTimeout(0);
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        exchange("GET", path, "", chunk -> {
            int start = 0;
            for (int at = 0; at < chunk.length; at++) {
                if (chunk[at] == '\n') {
                    line.write(chunk, start, at - start);
                    events.accept(line.toString(UTF_8));
                    line.reset();
                    start = at + 1;
                }
            }
            line.write(chunk, start, chunk.length - start);
        });
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void exchange(String method, String path, String body, Consumer<byte[]> chunks) throws IOException {
        String request = method + " " + path + " HTTP/1.1\r\n" + commonHeaders + "Content-Length: "
                + body.getBytes(UTF_8).length + "\r\n\r\n" + body;
        socket.getOutputStream().write(request.getBytes(UTF_8));
        String status = readLine();
        if (status.startsWith("HTTP/1.1 2")) {
            readHeadersAndBody(chunks);
            return;
        }
        ByteArrayOutputStream reason = new ByteArrayOutputStream();
        readHeadersAndBody(reason::writeBytes);
        throw new SandboxException(method + " " + path + " got " + status + ": " + reason.toString(UTF_8));
    }

    private void readHeadersAndBody(Consumer<byte[]> chunks) throws IOException {
        boolean chunked = false;
        int length = 0;
        for (String line = readLine(); !line.isEmpty(); line = readLine()) {
            String header = line.toLowerCase(Locale.ROOT);
            chunked |= header.equals("transfer-encoding: chunked");
            if (header.startsWith("content-length:")) {
                length = Integer.parseInt(
                        header.substring(header.indexOf(':') + 1).strip());
            }
        }
        if (!chunked) {
            chunks.accept(input.readNBytes(length));
            return;
        }
        int size;
        do {
            size = Integer.parseInt(readLine(), 16);
            chunks.accept(input.readNBytes(size));
            readLine();
        } while (size > 0);
    }

    private String readLine() throws IOException {
        StringBuilder line = new StringBuilder();
        for (int next = input.read(); next != '\n'; next = input.read()) {
            if (next < 0) {
                throw new EOFException("the API server closed the connection");
            }
            line.append((char) next);
        }
        return line.toString().strip();
    }
}
