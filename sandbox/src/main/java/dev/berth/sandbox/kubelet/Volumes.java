package dev.berth.sandbox.kubelet;

import static java.util.Objects.requireNonNullElse;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.SandboxDir;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.DownwardAPIVolumeFile;
import io.fabric8.kubernetes.api.model.KeyToPath;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeMount;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Gives each of a pod's volumes a local folder, where the kubelet would keep it. */
record Volumes(SandboxDir dir, Path podDir, ApiObjects objects) {
    private static final Pattern SAFE_IN_A_SHELL = Pattern.compile("[\\w/.-]+");

    /** These exist even for a container with no process, since the agent may look into them. */
    void layEmptyDirs(Pod pod) {
        pod.getSpec().getVolumes().stream()
                .filter(volume -> volume.getEmptyDir() != null)
                .forEach(volume -> folder("empty-dir", volume));
    }

    MountPaths mount(Pod pod, Container container, Map<String, String> deviceMounts) {
        Map<String, String> mounts = new HashMap<>();
        deviceMounts.forEach((inside, onHost) -> mounts.put(inside, shellSafe(Path.of(onHost))));
        for (Volume volume : pod.getSpec().getVolumes()) {
            for (VolumeMount mount : container.getVolumeMounts()) {
                if (mount.getName().equals(volume.getName())) {
                    Path local = lay(pod, volume).resolve(requireNonNullElse(mount.getSubPath(), ""));
                    mounts.put(
                            Path.of("/")
                                    .resolve(mount.getMountPath())
                                    .normalize()
                                    .toString(),
                            shellSafe(Files.exists(local) ? local : Disk.folder(local)));
                }
            }
        }
        return new MountPaths(mounts);
    }

    /**
     * A path that replaces {@code /ckpt} in a shell script must need no quotes. If the sandbox's folder has spaces or
     * the like, it is reached through this process's working directory, which is that folder.
     */
    private String shellSafe(Path local) {
        if (!local.startsWith(dir.root())
                || SAFE_IN_A_SHELL.matcher(dir.root().toString()).matches()) {
            return local.toString();
        }
        return "/proc/" + ProcessHandle.current().pid() + "/cwd/" + dir.root().relativize(local);
    }

    private Path lay(Pod pod, Volume volume) {
        if (volume.getHostPath() != null) {
            Path path = Path.of(volume.getHostPath().getPath());
            String type = requireNonNullElse(volume.getHostPath().getType(), "");
            if (!Files.exists(path) && !type.isEmpty() && !type.endsWith("OrCreate")) {
                throw new SandboxException("hostPath " + path + " does not exist");
            }
            return type.equals("FileOrCreate") && !Files.exists(path) ? Disk.write(path, "") : path;
        }
        if (volume.getPersistentVolumeClaim() != null) {
            return claimed(volume.getPersistentVolumeClaim().getClaimName());
        }
        if (volume.getConfigMap() != null) {
            var source = volume.getConfigMap();
            return fill(
                    folder("configmap", volume),
                    objects.configMap(source.getName(), source.getOptional()),
                    source.getItems());
        }
        if (volume.getSecret() != null) {
            var source = volume.getSecret();
            return fill(
                    folder("secret", volume),
                    objects.secret(source.getSecretName(), source.getOptional()),
                    source.getItems());
        }
        if (volume.getDownwardAPI() != null) {
            Map<String, byte[]> files = volume.getDownwardAPI().getItems().stream()
                    .filter(item -> item.getFieldRef() != null)
                    .collect(Collectors.toMap(
                            DownwardAPIVolumeFile::getPath,
                            item -> Variables.field(pod, item.getFieldRef().getFieldPath())
                                    .getBytes(StandardCharsets.UTF_8),
                            (_, last) -> last));
            return fill(folder("downward-api", volume), files, List.of());
        }
        return folder(volume.getEmptyDir() != null ? "empty-dir" : "unsupported", volume);
    }

    private Path claimed(String claim) {
        PersistentVolume volume = objects.volumeOf(claim);
        if (volume.getSpec().getHostPath() != null) {
            return Path.of(volume.getSpec().getHostPath().getPath());
        }
        if (volume.getSpec().getLocal() != null) {
            return Path.of(volume.getSpec().getLocal().getPath());
        }
        return dir.volumes().resolve(volume.getMetadata().getName());
    }

    private Path folder(String plugin, Volume volume) {
        return Disk.folder(podDir.resolve("volumes/kubernetes.io~" + plugin).resolve(volume.getName()));
    }

    private static Path fill(Path folder, Map<String, byte[]> data, List<KeyToPath> items) {
        data.forEach((key, content) -> {
            Stream<String> names = items.isEmpty()
                    ? Stream.of(key)
                    : items.stream().filter(item -> item.getKey().equals(key)).map(KeyToPath::getPath);
            names.forEach(
                    name -> Disk.write(folder.resolve(name), content).toFile().setExecutable(true));
        });
        return folder;
    }
}
