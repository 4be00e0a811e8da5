package dev.berth.kube;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.WebSocket;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Base64;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ProbedSocketsTest {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final String KEY = "Sec-WebSocket-Key: ";

    @Test
    void aConnectionThatEndsWhileAMessageIsBeingHandledIsReported() throws Exception {
        var message = new CompletableFuture<String>();
        var end = new CompletableFuture<Void>();
        var busy = new WebSocket.Listener() {
            @Override
            public void onMessage(WebSocket socket, String text) {
                message.complete(text);
            }

            @Override
            public void onClose(WebSocket socket, int code, String reason) {
                end.complete(null);
            }

            @Override
            public void onError(WebSocket socket, Throwable error) {
                end.complete(null);
            }
        };
        try (var server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"));
                HttpClient client =
                        new ProbedSockets(Duration.ofMillis(50)).newBuilder().build()) {
            // A KubernetesClient watches through a derived client.
            client.newBuilder()
                    .build()
                    .newWebSocketBuilder()
                    .uri(URI.create("http://127.0.0.1:" + server.getLocalPort()))
                    .buildAsync(busy);
            try (Socket peer = server.accept()) {
                upgrade(peer);
                peer.getOutputStream().write(new byte[] {(byte) 0x81, 2, 'h', 'i'});
                assertThat(message).succeedsWithin(PATIENCE).isEqualTo("hi");
                // With a probe unread, the close would be a reset, which the JDK does report.
                assertThat(peer.getInputStream().readNBytes(6)).as("a probe").startsWith(0x82, 0x80);
                assertThat(end).isNotDone();
            }

            assertThat(end).succeedsWithin(PATIENCE);
        }
    }

    private static void upgrade(Socket peer) throws Exception {
        peer.setSoTimeout((int) PATIENCE.toMillis());
        String key = new BufferedReader(new InputStreamReader(peer.getInputStream(), US_ASCII))
                .lines()
                .takeWhile(line -> !line.isEmpty())
                .filter(line -> line.startsWith(KEY))
                .toList()
                .getFirst()
                .substring(KEY.length());
        byte[] digest = MessageDigest.getInstance("SHA-1")
                .digest((key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").getBytes(US_ASCII));
        String answer = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                + "Sec-WebSocket-Accept: " + Base64.getEncoder().encodeToString(digest) + "\r\n\r\n";
        peer.getOutputStream().write(answer.getBytes(US_ASCII));
    }
}
