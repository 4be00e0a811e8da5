package dev.berth.agent.gpu;

import org.jspecify.annotations.Nullable;

/** The driver is missing or does not answer. The message is one line for people. */
public final class DriverException extends Exception {
    private final Unavailable reason;

    public DriverException(Unavailable reason, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.reason = reason;
    }

    public Unavailable reason() {
        return reason;
    }
}
