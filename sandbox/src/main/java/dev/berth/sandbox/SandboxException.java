package dev.berth.sandbox;

/** A failure whose message is all that the user needs to see. */
public class SandboxException extends RuntimeException {
    public SandboxException(String message) {
        super(message);
    }

    public SandboxException(String message, Throwable cause) {
        super(message, cause);
    }

    public static void requireRange(String flag, int value, int max) {
        if (value < 1 || value > max) {
            throw new SandboxException("%s must be from 1 to %s, not %s".formatted(flag, max, value));
        }
    }
}
