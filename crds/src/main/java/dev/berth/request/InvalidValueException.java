package dev.berth.request;

/** A value that a person typed and Berth refuses. The message says what is wrong and what to write instead. */
public final class InvalidValueException extends RuntimeException {
    public InvalidValueException(String message) {
        super(message);
    }

    /** The message, led by the key and the value that it is about. */
    public String about(String key, String value) {
        return key + ": " + Text.quote(value) + " " + getMessage();
    }
}
