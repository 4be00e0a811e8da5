package dev.berth.agent.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * Where NVIDIA's driver is installed on the host.
 *
 * @param hostRoot where the agent sees the host's root folder
 * @param root the driver's own root, as the host names it. Its programs and perhaps its device files are below it
 * @param libraries the folder with its libraries, as the host names it
 */
public record DriverFiles(Path hostRoot, Path root, Path libraries, String version) {
    private static final String NVML = "libnvidia-ml.so.";

    /** The GPU Operator's driver container, GKE's installer, and a driver in the host's own image. */
    private static final List<String> ROOTS = List.of("/run/nvidia/driver", "/home/kubernetes/bin/nvidia", "/");

    private static final List<String> FOLDERS = List.of(
            "usr/lib/x86_64-linux-gnu",
            "usr/lib/x86_64-linux-gnu/nvidia/current",
            "usr/lib/aarch64-linux-gnu",
            "usr/lib64",
            "lib64",
            "x86_64-bottlerocket-linux-gnu/sys-root/usr/lib/nvidia/tesla");

    public static Optional<DriverFiles> find(Path hostRoot) {
        return ROOTS.stream()
                .map(Path::of)
                .flatMap(root -> FOLDERS.stream()
                        .map(root::resolve)
                        .flatMap(folder -> versionIn(seenAt(hostRoot, folder))
                                .map(version -> new DriverFiles(hostRoot, root, folder, version))
                                .stream()))
                .findFirst();
    }

    /** Returns the path under which the agent sees a path of the host. */
    public static Path seenAt(Path hostRoot, Path hostPath) {
        return hostRoot.resolve(Path.of("/").relativize(hostPath));
    }

    /** Returns the agent's path of a library, such as {@code libcuda}. */
    public Path library(String name) {
        return seenAt(hostRoot, libraries.resolve(name + ".so." + version));
    }

    /** Links are not followed, because an absolute one would lead into the agent's own container. */
    private static Optional<String> versionIn(Path folder) {
        try {
            String file = String.valueOf(
                    Files.readSymbolicLink(folder.resolve(NVML + "1")).getFileName());
            return Optional.of(file)
                    .filter(name -> name.startsWith(NVML)
                            && Files.isRegularFile(folder.resolve(name), LinkOption.NOFOLLOW_LINKS))
                    .map(name -> name.substring(NVML.length()));
        } catch (IOException _) {
            return Optional.empty();
        }
    }
}
