package dev.berth.sandbox.kubelet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.home.NodeDir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What CDI devices add to a container.
 *
 * @param mounts the host's path of each path in the container
 * @param gpuIndexes the GPUs whose device files it gets
 */
record CdiEdits(Map<String, String> variables, Map<String, String> mounts, List<String> gpuIndexes) {
    static final CdiEdits NONE = new CdiEdits(Map.of(), Map.of(), List.of());

    /** Looks the devices up in the node's specs, and fails as a container runtime does if one is missing. */
    static CdiEdits of(NodeDir node, List<String> deviceNames) {
        List<JsonNode> specs = new ArrayList<>();
        for (Path file : Disk.list(node.cdi())) {
            try {
                if (file.toString().endsWith(".json")) {
                    specs.add(JsonFiles.parse(Files.readString(file), JsonNode.class));
                }
            } catch (IOException _) {
                // The claim of another pod has just been unprepared.
            }
        }
        CdiEdits all = new CdiEdits(new HashMap<>(), new HashMap<>(), new ArrayList<>());
        deviceNames.forEach(name -> editsOf(specs, name).forEach(all::add));
        return all;
    }

    /** There is no mount namespace, so the libraries of {@code /etc/ld.so.preload} are loaded by the variable. */
    Optional<String> preload(MountPaths paths) {
        return Optional.ofNullable(mounts.get("/etc/ld.so.preload"))
                .map(file -> paths.rewrite(Disk.read(Path.of(file)).strip()));
    }

    private static List<JsonNode> editsOf(List<JsonNode> specs, String name) {
        for (JsonNode spec : specs) {
            for (JsonNode device : spec.path("devices")) {
                if (name.equals(
                        spec.path("kind").asText() + "=" + device.path("name").asText())) {
                    return List.of(spec.path("containerEdits"), device.path("containerEdits"));
                }
            }
        }
        throw new SandboxException("unresolvable CDI devices " + name);
    }

    private void add(JsonNode edits) {
        for (JsonNode variable : edits.path("env")) {
            String[] nameAndValue = variable.asText().split("=", 2);
            variables.put(nameAndValue[0], nameAndValue[1]);
        }
        edits.path("mounts")
                .forEach(mount -> mounts.put(
                        mount.path("containerPath").asText(),
                        mount.path("hostPath").asText()));
        edits.path("deviceNodes")
                .valueStream()
                .map(file -> file.path("path").asText())
                .filter(path -> path.matches("/dev/nvidia\\d+"))
                .forEach(path -> gpuIndexes.add(path.substring("/dev/nvidia".length())));
    }
}
