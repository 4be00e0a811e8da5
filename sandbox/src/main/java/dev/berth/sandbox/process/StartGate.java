package dev.berth.sandbox.process;

import dev.berth.sandbox.SandboxException;
import java.util.function.Supplier;

/** Keeps a JVM that is shutting down from leaving a process started but not yet recorded. */
public final class StartGate {
    private static boolean closed;

    private StartGate() {}

    public static synchronized <T> T pass(Supplier<T> startAndRecord) {
        if (closed) {
            throw new SandboxException("the sandbox is shutting down");
        }
        return startAndRecord.get();
    }

    public static synchronized void close() {
        closed = true;
    }
}
