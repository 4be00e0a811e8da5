package dev.berth.agent.host;

import dev.berth.request.CheckpointSignal;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The signals that a process has handlers for. */
public record CaughtSignals(long mask) {
    private static final Pattern LINE =
            Pattern.compile("^SigCgt:\\s*\\p{XDigit}*(\\p{XDigit}{16})$", Pattern.MULTILINE | Pattern.UNIX_LINES);

    /** Reads the text of {@code /proc/PID/status}. Text without the line catches nothing. */
    public static CaughtSignals parse(String status) {
        Matcher line = LINE.matcher(status);
        return new CaughtSignals(line.find() ? Long.parseUnsignedLong(line.group(1), 16) : 0);
    }

    public boolean contains(CheckpointSignal signal) {
        return (mask >>> (signal.number() - 1) & 1) == 1;
    }
}
