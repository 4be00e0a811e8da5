package dev.berth.agent.replay;

/** A log that cannot be read. The message says where, and what to do. */
public final class LogException extends Exception {
    LogException(String message) {
        super(message);
    }

    LogException(long line, String message) {
        super("line " + line + ": " + message);
    }
}
