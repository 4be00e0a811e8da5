package dev.berth.agent.host;

import com.sun.jna.LastErrorException;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Platform;
import dev.berth.request.CheckpointSignal;
import java.io.IOException;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Sends signals to single processes. */
public final class Signals {
    // These numbers are the same on x86-64 and arm64.
    private static final long SYS_PIDFD_SEND_SIGNAL = 424;
    private static final long SYS_PIDFD_OPEN = 434;
    private static final int ESRCH = 3;

    interface LibC extends Library {
        long syscall(long number, Object... arguments) throws LastErrorException;

        int kill(int pid, int signal) throws LastErrorException;

        int close(int descriptor);
    }

    private @Nullable LibC loaded;

    /**
     * Signals the process if {@code stillMeant} holds. That is checked after a pidfd has been opened, so that the
     * signal cannot reach a new owner of the PID. Without pidfds, a gap of a few microseconds remains.
     *
     * @return false if the process is gone, or no longer the one meant
     * @throws IOException if the kernel refuses
     */
    public boolean send(long pid, CheckpointSignal signal, BooleanSupplier stillMeant) throws IOException {
        // To kill(2), zero and negative numbers are whole groups of processes.
        if (pid <= 0 || pid > Integer.MAX_VALUE) {
            return false;
        }
        if (loaded == null) {
            loaded = Native.load(Platform.C_LIBRARY_NAME, LibC.class);
        }
        LibC libc = loaded;
        OptionalInt pidfd = pin(libc, pid);
        try {
            if (!stillMeant.getAsBoolean()) {
                return false;
            }
            if (pidfd.isPresent()) {
                libc.syscall(SYS_PIDFD_SEND_SIGNAL, (long) pidfd.getAsInt(), (long) signal.number(), 0L, 0L);
            } else {
                libc.kill((int) pid, signal.number());
            }
            return true;
        } catch (LastErrorException e) {
            if (e.getErrorCode() == ESRCH) {
                return false;
            }
            throw new IOException("%s to PID %s failed: %s".formatted(signal, pid, e.getMessage()), e);
        } finally {
            pidfd.ifPresent(libc::close);
        }
    }

    /** Opens a pidfd. That fails before Linux 5.3, under an older seccomp profile, or if the process is gone. */
    private static OptionalInt pin(LibC libc, long pid) {
        try {
            return OptionalInt.of((int) libc.syscall(SYS_PIDFD_OPEN, pid, 0L));
        } catch (LastErrorException e) {
            return OptionalInt.empty();
        }
    }
}
