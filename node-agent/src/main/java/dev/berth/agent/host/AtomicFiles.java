package dev.berth.agent.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** Writes files that another process may read at any time. */
public final class AtomicFiles {
    private AtomicFiles() {}

    /** Creates the file's folder if it is missing. A reader sees the old content or the new one, but never a part. */
    public static void write(Path file, byte[] content) throws IOException {
        Path draft = Files.createDirectories(file.resolveSibling("")).resolve(file.getFileName() + ".new");
        Files.move(Files.write(draft, content), file, StandardCopyOption.ATOMIC_MOVE);
    }
}
