package dev.berth.agent.cpu.bpf;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import dev.berth.agent.cpu.KernelScheduler.NotAttached;
import dev.berth.agent.cpu.SchedulerState.Reason;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Calls libbpf, and turns its two ways of failing into exceptions. */
final class Libbpf {
    private static final int OLDEST_MINOR = 4;

    private final NativeLibrary library;

    Libbpf(String name) throws NotAttached {
        try {
            library = NativeLibrary.getInstance(name);
        } catch (UnsatisfiedLinkError e) {
            throw new NotAttached(Reason.NoLibbpf, name + " could not be loaded; libbpf 1.4 or later is needed");
        }
        int minor = library.getFunction("libbpf_minor_version").invokeInt(new Object[0]);
        if (minor < OLDEST_MINOR) {
            throw new NotAttached(Reason.NoLibbpf, "libbpf is 1." + minor + ", and 1.4 or later is needed");
        }
    }

    /** Calls a function that fails by returning a negated error number. */
    int number(String function, @Nullable Object... arguments) throws IOException {
        int result = library.getFunction(function).invokeInt(arguments);
        if (result < 0) {
            throw failure(function, -result);
        }
        return result;
    }

    /** Calls a function that fails by returning null and setting errno. */
    Pointer pointer(String function, @Nullable Object... arguments) throws IOException {
        Pointer result = library.getFunction(function).invokePointer(arguments);
        if (result == null) {
            throw failure(function, Native.getLastError());
        }
        return result;
    }

    void release(String function, Pointer owned) {
        library.getFunction(function).invokeVoid(new Object[] {owned});
    }

    private static IOException failure(String function, int errno) {
        String text = NativeLibrary.getInstance(Platform.C_LIBRARY_NAME)
                .getFunction("strerror")
                .invokeString(new Object[] {errno}, false);
        return new IOException(function + ": " + text);
    }
}
