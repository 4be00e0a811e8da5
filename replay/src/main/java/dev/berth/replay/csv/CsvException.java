package dev.berth.replay.csv;

/** A file whose content cannot be understood. The message says where, and what to do. */
public final class CsvException extends RuntimeException {
    public CsvException(String message) {
        super(message);
    }

    public CsvException(long line, String message) {
        super("line " + line + ": " + message);
    }
}
