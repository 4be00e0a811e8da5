package dev.berth.agent.dra;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.agent.host.DriverFiles;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Finds the CDI device of each GPU. That is NVIDIA's if one of its specs names the GPU. Otherwise the agent writes its
 * own, from the GPU Operator's management spec or from the driver's folder.
 */
final class CdiDeviceResolver {
    private static final String OWN_KIND = "berth.dev/gpu";
    private static final String MANAGEMENT_KIND = "management.nvidia.com/gpu";
    private static final Pattern GPU_FILE = Pattern.compile("/dev/nvidia(\\d+)");
    private static final Pattern CUDA_LIBRARY = Pattern.compile(".*/libcuda\\.so\\.(\\d+\\.[\\d.]+)");

    /** Debian's loader searches the first by default and Red Hat's the second. CUDA's images also name the third. */
    private static final List<String> LIBRARY_FOLDERS =
            List.of("/usr/lib/x86_64-linux-gnu/", "/usr/lib64/", "/usr/local/nvidia/lib64/");

    private final CdiFolder folder;
    private final Path hostRoot;

    CdiDeviceResolver(CdiFolder folder, Path hostRoot) {
        this.folder = folder;
        this.hostRoot = hostRoot;
    }

    /** Returns the CDI name of each GPU that can be delivered, by UUID. */
    Map<String, String> resolve(List<String> uuids, String driverVersion, Function<String, Optional<Integer>> minors)
            throws IOException {
        List<JsonNode> specs = folder.readForeign().stream()
                .filter(spec -> spec.path("kind").asText().endsWith("nvidia.com/gpu") && isFor(spec, driverVersion))
                .toList();
        Map<String, String> names = new HashMap<>();
        for (JsonNode spec : specs) {
            spec.path("devices")
                    .valueStream()
                    .map(device -> device.path("name").asText())
                    .filter(uuids::contains)
                    .forEach(uuid -> names.putIfAbsent(uuid, spec.path("kind").asText() + "=" + uuid));
        }
        if (names.size() == uuids.size()) {
            return names;
        }
        Map<String, Integer> missing = new TreeMap<>();
        uuids.stream()
                .filter(uuid -> !names.containsKey(uuid))
                .forEach(uuid -> minors.apply(uuid).ifPresent(minor -> missing.put(uuid, minor)));
        Optional<ObjectNode> own = specs.stream()
                .filter(spec -> spec.path("kind").asText().equals(MANAGEMENT_KIND))
                .findFirst()
                .map(management -> fromManagementSpec(management, missing));
        DriverFiles files = DriverFiles.find(hostRoot).orElse(null);
        // CUDA cannot start without these two files, which some hosts create only when CUDA first runs there.
        if (own.isEmpty()
                && files != null
                && Stream.of("nvidiactl", "nvidia-uvm")
                        .allMatch(name -> deviceFile(files, name).isPresent())) {
            own = Optional.of(fromDriverFiles(files, missing));
        }
        if (own.isPresent() && own.get().has("devices")) {
            folder.write("gpu", own.get());
            own.get()
                    .path("devices")
                    .forEach(device -> names.put(
                            device.path("name").asText(),
                            OWN_KIND + "=" + device.path("name").asText()));
        }
        return names;
    }

    /** A spec from before a driver upgrade names files that no longer exist. */
    private static boolean isFor(JsonNode spec, String driverVersion) {
        return spec.at("/containerEdits/mounts")
                .valueStream()
                .map(mount -> CUDA_LIBRARY.matcher(mount.path("hostPath").asText()))
                .filter(Matcher::matches)
                .allMatch(library -> library.group(1).equals(driverVersion));
    }

    /** The management spec has one device with every GPU's file, and with those of MIG and NVSwitch that no job needs. */
    private static ObjectNode fromManagementSpec(JsonNode management, Map<String, Integer> minors) {
        ObjectNode spec = CdiFolder.spec(OWN_KIND)
                .put("cdiVersion", management.path("cdiVersion").asText());
        ObjectNode common = spec.putObject("containerEdits");
        management.path("containerEdits").properties().forEach(edit -> common.set(edit.getKey(), edit.getValue()));
        for (JsonNode file : management.at("/devices/0/containerEdits/deviceNodes")) {
            String path = file.path("path").asText();
            Matcher gpu = GPU_FILE.matcher(path);
            if (gpu.matches()) {
                minors.forEach((uuid, minor) -> {
                    if (minor.toString().equals(gpu.group(1))) {
                        CdiFolder.addDevice(spec, uuid).putArray("deviceNodes").add(file);
                    }
                });
            } else if (path.matches("/dev/nvidia(ctl|-uvm|-uvm-tools|-modeset)")) {
                common.withArrayProperty("deviceNodes").add(file);
            }
        }
        return spec;
    }

    /** No hook can refresh the loader's cache here, so each library is mounted under all of its names. */
    private ObjectNode fromDriverFiles(DriverFiles files, Map<String, Integer> minors) throws IOException {
        ObjectNode spec = CdiFolder.spec(OWN_KIND);
        ObjectNode common = spec.putObject("containerEdits");
        for (Map.Entry<String, String> library : libraryNames(files).entrySet()) {
            LIBRARY_FOLDERS.forEach(target -> CdiFolder.addMount(
                    common, files.libraries().resolve(library.getValue()), target + library.getKey(), "ro"));
        }
        onHost(Stream.of("usr/bin", "bin").map(bin -> files.root().resolve(bin, "nvidia-smi")))
                .ifPresent(program -> CdiFolder.addMount(common, program, "/usr/bin/nvidia-smi", "ro"));
        for (String name : List.of("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")) {
            deviceFile(files, name).ifPresent(common.withArrayProperty("deviceNodes")::add);
        }
        minors.forEach((uuid, minor) -> deviceFile(files, "nvidia" + minor)
                .ifPresent(file ->
                        CdiFolder.addDevice(spec, uuid).putArray("deviceNodes").add(file)));
        return spec;
    }

    /** Returns the file behind each name of the driver's libraries, which all end in its version. */
    private Map<String, String> libraryNames(DriverFiles files) throws IOException {
        Map<String, String> names = new TreeMap<>();
        try (DirectoryStream<Path> entries =
                Files.newDirectoryStream(DriverFiles.seenAt(hostRoot, files.libraries()), "lib{cuda,nv}*.so*")) {
            for (Path entry : entries) {
                Path target = Files.isSymbolicLink(entry) ? Files.readSymbolicLink(entry) : entry;
                if (target.toString().endsWith(".so." + files.version())) {
                    names.put(String.valueOf(entry.getFileName()), String.valueOf(target.getFileName()));
                }
            }
        }
        // Triton and other compilers link against this name.
        Optional.ofNullable(names.get("libcuda.so.1")).ifPresent(file -> names.put("libcuda.so", file));
        return names;
    }

    private Optional<ObjectNode> deviceFile(DriverFiles files, String name) {
        return onHost(Stream.of(Path.of("/dev", name), files.root().resolve("dev", name)))
                .map(path -> JsonNodeFactory.instance
                        .objectNode()
                        .put("path", "/dev/" + name)
                        .put("hostPath", path.toString()));
    }

    private Optional<Path> onHost(Stream<Path> candidates) {
        return candidates
                .filter(path -> Files.exists(DriverFiles.seenAt(hostRoot, path)))
                .findFirst();
    }
}
