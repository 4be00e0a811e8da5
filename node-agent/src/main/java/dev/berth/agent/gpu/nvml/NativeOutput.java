package dev.berth.agent.gpu.nvml;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;

/**
 * The C library's standard output, which Java does not write to. The stub library in NVIDIA's toolkit prints a banner
 * there at each call, which would spoil {@code inspect}'s output and fill the agent's log.
 */
final class NativeOutput {
    private static final int FULLY_BUFFERED = 0;

    private final NativeLibrary libc = NativeLibrary.getInstance(Platform.C_LIBRARY_NAME);
    private final Pointer stdout = libc.getGlobalVariableAddress("stdout").getPointer(0);

    /** Keeps what is printed from now on in the buffer, which a terminal would otherwise get line by line. */
    void hold() {
        libc.getFunction("setvbuf").invokeInt(new Object[] {stdout, Pointer.NULL, FULLY_BUFFERED, 0L});
    }

    void discard() {
        libc.getFunction("__fpurge").invokeVoid(new Object[] {stdout});
    }
}
