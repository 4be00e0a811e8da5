package dev.berth.agent.host;

import dev.berth.api.Names;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Gives access to the pods' {@code BERTH_DIR} folders. Jobs can write anything there, so no file is opened and no link
 * is followed.
 */
public final class SharedFolders implements PodFiles {
    private static final int MOST_LISTED = 1024;
    private static final Pattern UID = Pattern.compile("[A-Za-z0-9-]{1,64}");

    private final Path kubeletRoot;
    private final Optional<Path> stateDir;

    /** A pod that got its GPUs by DRA has its folder below {@code stateDir}. Any other has an {@code emptyDir}. */
    public SharedFolders(Path kubeletRoot, Optional<Path> stateDir) {
        this.stateDir = stateDir;
        this.kubeletRoot = kubeletRoot;
    }

    @Override
    public Optional<FileStamp> stamp(String podUid, String name) {
        return of(podUid).flatMap(folder -> stamp(folder.resolve(name)));
    }

    @Override
    public Map<String, FileStamp> stamps(String podUid, String prefix) {
        Optional<Path> folder = of(podUid);
        if (folder.isEmpty()) {
            return Map.of();
        }
        Map<String, FileStamp> found = new TreeMap<>();
        try (Stream<Path> files = Files.list(folder.get())) {
            files.limit(MOST_LISTED).forEach(file -> {
                String name = file.getFileName().toString();
                if (name.startsWith(prefix)) {
                    stamp(file).ifPresent(stamp -> found.put(name, stamp));
                }
            });
            return found;
        } catch (IOException | UncheckedIOException e) {
            return Map.of();
        }
    }

    /** The file is created with {@code O_EXCL}, which neither follows a link nor opens what is already there. */
    @Override
    public void create(String podUid, String name) throws IOException {
        Path file = of(podUid)
                .orElseThrow(() -> new IOException(podUid + " is not a pod UID"))
                .resolve(name);
        try {
            Files.createFile(file);
        } catch (FileAlreadyExistsException _) {
            // The name is taken, which is all that the caller needs.
        }
    }

    /** Returns the pod's folder, or nothing if the text is not a pod UID. */
    public Optional<Path> of(String podUid) {
        if (!UID.matcher(podUid).matches()) {
            return Optional.empty();
        }
        return stateDir.map(state -> below(state, podUid))
                .filter(folder -> folder.toFile().isDirectory())
                .or(() -> Optional.of(kubeletRoot.resolve(
                        "pods", podUid, "volumes", "kubernetes.io~empty-dir", Names.SHARED_VOLUME)));
    }

    /** Returns where the folder of a pod that gets its GPUs by DRA belongs. */
    public static Path below(Path stateDir, String podUid) {
        return stateDir.resolve("pods", podUid, "shared");
    }

    private static Optional<FileStamp> stamp(Path file) {
        try {
            BasicFileAttributes found =
                    Files.readAttributes(file, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
            return found.isRegularFile()
                    ? Optional.of(new FileStamp(found.lastModifiedTime().toInstant(), String.valueOf(found.fileKey())))
                    : Optional.empty();
        } catch (IOException e) {
            return Optional.empty();
        }
    }
}
