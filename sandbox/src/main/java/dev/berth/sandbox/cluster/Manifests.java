package dev.berth.sandbox.cluster;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.JsonFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** The install's manifests, fitted to an operator that runs on loopback rather than in a pod. */
final class Manifests {
    private static final ObjectMapper YAML = new YAMLMapper();

    private Manifests() {}

    /** Every object in the folder's own YAML files. */
    static List<JsonNode> read(Path folder) throws IOException {
        List<JsonNode> objects = new ArrayList<>();
        for (Path file : Disk.list(folder)) {
            if (file.toString().endsWith(".yaml") || file.toString().endsWith(".yml")) {
                objects.addAll(YAML.readerFor(JsonNode.class)
                        .<JsonNode>readValues(Disk.read(file))
                        .readAll());
            }
        }
        objects.removeIf(object -> !object.has("kind"));
        if (objects.isEmpty()) {
            throw new SandboxException("the install has no manifests in " + folder);
        }
        return objects;
    }

    /** Points the webhooks at the port, and leaves out the Deployment that would run a second operator. */
    static List<JsonNode> onLoopback(List<JsonNode> objects, int port) {
        List<JsonNode> fitted = objects.stream()
                .filter(object -> !object.path("kind").asText().equals("Deployment"))
                .<JsonNode>map(JsonNode::deepCopy)
                .toList();
        for (JsonNode object : fitted) {
            for (JsonNode webhook : object.path("webhooks")) {
                String path = webhook.at("/clientConfig/service/path").asText();
                ((ObjectNode) webhook).putObject("clientConfig").put("url", "https://127.0.0.1:" + port + path);
            }
        }
        return fitted;
    }

    /** One document, with Namespaces first so that the order of the files doesn't matter. */
    static String asList(List<JsonNode> objects) {
        List<JsonNode> items = objects.stream()
                .sorted(Comparator.comparing(
                        object -> !object.path("kind").asText().equals("Namespace")))
                .toList();
        return JsonFiles.format(Map.of("apiVersion", "v1", "kind", "List", "items", items));
    }
}
