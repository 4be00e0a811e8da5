package dev.berth.sandbox.home;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;

/** File operations that are safe beside other readers and writers, and that never follow a link out of a tree. */
public final class Disk {
    private Disk() {}

    /** Replaces the file in one step, and makes its folder if need be. */
    public static Path write(Path file, String text) {
        return write(file, text.getBytes(StandardCharsets.UTF_8));
    }

    public static Path write(Path file, byte[] content) {
        Path draft = folder(requireNonNull(file.getParent()))
                .resolve(".draft-" + ProcessHandle.current().pid() + "-"
                        + Thread.currentThread().threadId());
        try {
            return Files.move(Files.write(draft, content), file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static Path folder(Path folder) {
        try {
            return Files.createDirectories(folder);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Makes a folder that only this user can enter. */
    public static Path privateFolder(Path folder) {
        try {
            return Files.setPosixFilePermissions(folder(folder), PosixFilePermissions.fromString("rwx------"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The folder's entries by name; none if it doesn't exist. */
    public static List<Path> list(Path folder) {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        } catch (NoSuchFileException _) {
            return List.of();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static void delete(Path tree) {
        try {
            if (Files.isDirectory(tree, LinkOption.NOFOLLOW_LINKS)) {
                // A pod may have left it read-only.
                list(privateFolder(tree)).forEach(Disk::delete);
            }
            Files.deleteIfExists(tree);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
