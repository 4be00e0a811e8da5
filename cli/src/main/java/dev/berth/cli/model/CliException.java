package dev.berth.cli.model;

/** Ends a command with one line that says what is wrong and how to fix it. */
public class CliException extends RuntimeException {
    public CliException(String message) {
        super(message);
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
