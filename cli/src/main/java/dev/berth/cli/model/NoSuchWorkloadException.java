package dev.berth.cli.model;

/** The namespace has no GpuWorkload and no pod of Berth's by the name that the user typed. */
public final class NoSuchWorkloadException extends CliException {
    public NoSuchWorkloadException(String message) {
        super(message);
    }
}
