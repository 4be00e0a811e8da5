package dev.berth.agent.gpu;

import org.jspecify.annotations.Nullable;

/** The driver is missing or does not answer. The message is one line for people. */
public final class DriverException extends Exception {
    private final UnavailableReason reason;

    public DriverException(UnavailableReason reason, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.reason = reason;
    }

    public UnavailableReason reason() {
        return reason;
    }
}
