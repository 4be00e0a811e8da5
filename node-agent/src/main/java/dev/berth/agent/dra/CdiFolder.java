package dev.berth.agent.dra;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.berth.agent.host.AtomicFiles;
import dev.berth.request.Text;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The node's CDI specs: those that NVIDIA's toolkit has written, and the agent's own. */
final class CdiFolder {
    private static final Logger LOG = LoggerFactory.getLogger(CdiFolder.class);
    private static final String OWN_PREFIX = "berth.dev-";

    /** JSON is YAML, so this reads both formats of a spec. */
    private static final ObjectMapper YAML = new YAMLMapper();

    private final Path hostRoot;

    CdiFolder(Path hostRoot) {
        this.hostRoot = hostRoot;
    }

    static ObjectNode spec(String kind) {
        return JsonNodeFactory.instance.objectNode().put("cdiVersion", "0.5.0").put("kind", kind);
    }

    /** Adds a device to the spec, and returns its edits. */
    static ObjectNode addDevice(ObjectNode spec, String name) {
        return spec.withArrayProperty("devices").addObject().put("name", name).putObject("containerEdits");
    }

    static void addMount(ObjectNode edits, Path hostPath, String containerPath, String... options) {
        ArrayNode all = edits.withArrayProperty("mounts")
                .addObject()
                .put("hostPath", hostPath.toString())
                .put("containerPath", containerPath)
                .putArray("options")
                .add("bind")
                .add("nosuid")
                .add("nodev");
        Stream.of(options).forEach(all::add);
    }

    /** Returns the names and times of the others' specs, which change whenever one of them does. */
    Map<Path, Long> foreignVersions() {
        return Stream.of("etc/cdi", "run/cdi")
                .flatMap(folder ->
                        Stream.ofNullable(hostRoot.resolve(folder).toFile().listFiles()))
                .flatMap(Stream::of)
                .filter(file ->
                        (file.getName().endsWith(".json") || file.getName().endsWith(".yaml"))
                                && !file.getName().startsWith(OWN_PREFIX))
                .collect(Collectors.toMap(File::toPath, File::lastModified, Math::max, TreeMap::new));
    }

    List<JsonNode> readForeign() {
        List<JsonNode> specs = new ArrayList<>();
        for (Path file : foreignVersions().keySet()) {
            try {
                specs.add(YAML.readTree(file.toFile()));
            } catch (IOException e) {
                LOG.warn("Cannot read the CDI spec {}: {}", file, Text.line(e.toString(), 300));
            }
        }
        return specs;
    }

    /** The runtime reads the folder at any time, so the file appears whole. */
    void write(String name, ObjectNode spec) throws IOException {
        AtomicFiles.write(own(name), spec.toPrettyString().getBytes(StandardCharsets.UTF_8));
    }

    void delete(String name) throws IOException {
        Files.deleteIfExists(own(name));
    }

    private Path own(String name) {
        return hostRoot.resolve("run", "cdi", OWN_PREFIX + name + ".json");
    }
}
