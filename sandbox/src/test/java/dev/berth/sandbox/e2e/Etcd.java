package dev.berth.sandbox.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.home.SandboxDir;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Writes objects straight into a sandbox's etcd, because the API server would give them new UIDs and ages. */
final class Etcd {
    private Etcd() {}

    /** Stores the objects in one transaction, each in place of any object of its name. */
    static void put(SandboxDir dir, List<? extends JsonNode> objects) throws IOException {
        String body = JsonFiles.format(Map.of(
                "success",
                objects.stream()
                        .map(object -> Map.of(
                                "requestPut",
                                Map.of(
                                        "key",
                                        key(object).getBytes(UTF_8),
                                        "value",
                                        object.toString().getBytes(UTF_8))))
                        .toList()));
        String request = "POST /v3/kv/txn HTTP/1.0\r\nContent-Length: " + body.length() + "\r\n\r\n" + body;
        // A socket's path holds only 107 bytes, so a link in the temporary folder stands for it.
        Path link = Path.of(System.getProperty("java.io.tmpdir"), "etcd-" + UUID.randomUUID());
        Files.createSymbolicLink(link, dir.etcd().resolve("clients:0"));
        try (SocketChannel socket = SocketChannel.open(UnixDomainSocketAddress.of(link))) {
            Channels.newOutputStream(socket).write(request.getBytes(UTF_8));
            assertThat(new String(Channels.newInputStream(socket).readAllBytes(), UTF_8))
                    .startsWith("HTTP/1.0 200");
        } finally {
            Files.delete(link);
        }
    }

    private static String key(JsonNode object) {
        String resource = switch (object.get("kind").asText()) {
            case "Pod" -> "pods";
            case "Job" -> "jobs";
            case "GpuNode" -> "berth.dev/gpunodes";
            case "GpuWorkload" -> "berth.dev/gpuworkloads";
            case "PowerPolicy" -> "berth.dev/powerpolicies";
            default -> throw new IllegalArgumentException("no key is known for " + object.get("kind"));
        };
        JsonNode metadata = object.get("metadata");
        String namespace = metadata.has("namespace") ? metadata.get("namespace").asText() + "/" : "";
        return "/registry/" + resource + "/" + namespace + metadata.get("name").asText();
    }
}
