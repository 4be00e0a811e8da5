package dev.berth.agent.host;

import com.sun.jna.Function;
import com.sun.jna.Native;
import com.sun.jna.Platform;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Mounts file systems in memory. */
public final class Tmpfs {
    private static final long NOSUID_NODEV_NOEXEC = 2 | 4 | 8;
    private static final int DETACH = 2;
    private static final int MOST_FILES = 4096;

    private Tmpfs() {}

    /** Does nothing if the folder is a mount point already. */
    public static void mount(Path folder, long mib) throws IOException {
        String options = "size=" + mib + "m,nr_inodes=" + MOST_FILES + ",mode=0755";
        if (!isMounted(folder)) {
            call("mount", "berth", folder.toString(), "tmpfs", NOSUID_NODEV_NOEXEC, options);
        }
    }

    /** Does nothing if the folder is no mount point. */
    public static void unmount(Path folder) throws IOException {
        if (isMounted(folder)) {
            call("umount2", folder.toString(), DETACH);
        }
    }

    private static boolean isMounted(Path folder) throws IOException {
        return !Files.getAttribute(folder, "unix:dev").equals(Files.getAttribute(folder.resolve(".."), "unix:dev"));
    }

    private static void call(String function, Object... arguments) throws IOException {
        if (Function.getFunction(Platform.C_LIBRARY_NAME, function).invokeInt(arguments) != 0) {
            throw new IOException(function + " failed with errno " + Native.getLastError());
        }
    }
}
