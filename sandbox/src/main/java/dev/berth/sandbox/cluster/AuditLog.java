package dev.berth.sandbox.cluster;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.home.SandboxDir;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;

/** The API server's own record of each write that Berth's service accounts ask for, whatever its outcome. */
public record AuditLog(SandboxDir dir) {
    private static final String POLICY = """
            apiVersion: audit.k8s.io/v1
            kind: Policy
            omitStages: [RequestReceived]
            rules:
              - level: Metadata
                userGroups: ["system:serviceaccounts:%s"]
                verbs: [create, update, patch, delete, deletecollection]
            """.formatted(BerthParts.NAMESPACE);

    /** {@code resource} includes the subresource, as in {@code gpunodes/status}. */
    public record Write(Instant at, String account, String resource, String name) {}

    /** Lays the policy, and returns the API server's flags. */
    List<String> flags() {
        Path policy = Disk.write(dir.secrets().resolve("audit.yaml"), POLICY);
        return List.of("--audit-policy-file=" + policy, "--audit-log-path=" + file());
    }

    public List<Write> between(Instant from, Instant until) {
        String text = Disk.read(file());
        // The server may be in the middle of a line.
        return text.substring(0, text.lastIndexOf('\n') + 1)
                .lines()
                .map(line -> write(JsonFiles.parse(line, JsonNode.class)))
                .filter(write -> !write.at().isBefore(from) && write.at().isBefore(until))
                .toList();
    }

    private static Write write(JsonNode event) {
        String user = event.at("/user/username").asText();
        JsonNode object = event.path("objectRef");
        return new Write(
                Instant.parse(event.path("requestReceivedTimestamp").asText()),
                user.substring(user.lastIndexOf(':') + 1),
                object.path("resource").asText()
                        + (object.has("subresource")
                                ? "/" + object.path("subresource").asText()
                                : ""),
                object.path("name").asText());
    }

    private Path file() {
        return dir.logs().resolve("audit.log");
    }
}
