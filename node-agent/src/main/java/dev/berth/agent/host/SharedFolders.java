package dev.berth.agent.host;

import dev.berth.agent.checkpoint.Touch;
import dev.berth.api.Names;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Optional;
import java.util.regex.Pattern;

/** The pods' {@code BERTH_DIR} folders. Jobs write there, so nothing in them is opened or followed. */
public final class SharedFolders {
    private static final Pattern UID = Pattern.compile("[A-Za-z0-9-]{1,64}");

    private final Path kubeletRoot;

    public SharedFolders(Path kubeletRoot) {
        this.kubeletRoot = kubeletRoot;
    }

    /** The state of the pod's {@code checkpoint} file, if it is a regular file. */
    public Optional<Touch> checkpointTouch(String podUid) {
        return touch(podUid, "checkpoint");
    }

    public Optional<Touch> progressTouch(String podUid) {
        return touch(podUid, "progress");
    }

    /** The pod's folder; empty if that is no UID. */
    public Optional<Path> of(String podUid) {
        return UID.matcher(podUid).matches()
                ? Optional.of(
                        kubeletRoot.resolve("pods", podUid, "volumes", "kubernetes.io~empty-dir", Names.SHARED_VOLUME))
                : Optional.empty();
    }

    private Optional<Touch> touch(String podUid, String name) {
        return of(podUid).flatMap(folder -> touch(folder.resolve(name)));
    }

    private static Optional<Touch> touch(Path file) {
        try {
            BasicFileAttributes found =
                    Files.readAttributes(file, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
            return found.isRegularFile()
                    ? Optional.of(new Touch(found.lastModifiedTime().toInstant(), String.valueOf(found.fileKey())))
                    : Optional.empty();
        } catch (IOException e) {
            return Optional.empty();
        }
    }
}
