package dev.berth.agent.scheduling;

import dev.berth.agent.cpu.PodCgroups;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** Finds a pod's cgroup by its UID, and walks the tree only for one that it has not seen. */
final class CgroupIndex {
    private final PodCgroups tree;
    private Map<String, Path> folders = Map.of();

    CgroupIndex(Path sysRoot) {
        tree = new PodCgroups(sysRoot);
    }

    Optional<Path> folder(String podUid) {
        if (!folders.containsKey(podUid)) {
            folders = tree.folders();
        }
        return Optional.ofNullable(folders.get(podUid));
    }

    /** The kernel knows a cgroup by its folder's inode. Empty once the pod is gone. */
    Optional<Long> id(String podUid) {
        return folder(podUid).flatMap(folder -> {
            try {
                return Optional.of((Long) Files.getAttribute(folder, "unix:ino"));
            } catch (IOException e) {
                return Optional.empty();
            }
        });
    }
}
