package dev.berth.agent.host;

import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Instant;
import java.util.Optional;

/** A small file that a job writes. The job can replace it with anything at any moment. */
public record JobFile(String text, Instant modified) {
    private static final int LARGEST_BYTES = 128;
    private static final int O_NONBLOCK = 0x800;
    private static final int O_CLOEXEC = 0x80000;
    private static final int O_PATH = 0x200000;
    private static final int O_NOFOLLOW = Platform.isIntel() ? 0x20000 : 0x8000;
    private static final NativeLibrary LIBC = NativeLibrary.getInstance(Platform.C_LIBRARY_NAME);
    private static final Function OPEN = LIBC.getFunction("open");
    private static final Function READ = LIBC.getFunction("read");
    private static final Function CLOSE = LIBC.getFunction("close");

    /**
     * Reads the file if it is a small regular one. It is first held with {@code O_PATH}, so that the file that is
     * checked is the one that is read. The open does not block, as it otherwise would if the job held a lease on the
     * file.
     */
    public static Optional<JobFile> read(Path file) {
        int held = call(OPEN, file.toString(), O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (held < 0) {
            return Optional.empty();
        }
        try {
            Path same = Path.of("/proc/self/fd/" + held);
            BasicFileAttributes found = Files.readAttributes(same, BasicFileAttributes.class);
            if (!found.isRegularFile() || found.size() > LARGEST_BYTES) {
                return Optional.empty();
            }
            Optional<String> text = text(same);
            return Files.getLastModifiedTime(same).equals(found.lastModifiedTime())
                    ? text.map(
                            each -> new JobFile(each, found.lastModifiedTime().toInstant()))
                    : Optional.empty();
        } catch (IOException e) {
            return Optional.empty();
        } finally {
            call(CLOSE, held);
        }
    }

    private static Optional<String> text(Path file) {
        int open = call(OPEN, file.toString(), O_NONBLOCK | O_CLOEXEC);
        if (open < 0) {
            return Optional.empty();
        }
        byte[] bytes = new byte[LARGEST_BYTES];
        int length = call(READ, open, bytes, (long) bytes.length);
        call(CLOSE, open);
        return length < 0
                ? Optional.empty()
                : Optional.of(new String(bytes, 0, length, StandardCharsets.UTF_8).strip());
    }

    private static int call(Function function, Object... arguments) {
        return function.invokeInt(arguments);
    }
}
