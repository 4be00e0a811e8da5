package dev.berth.agent.host;

import java.util.Optional;
import java.util.Set;

/** The part of {@code /proc/PID/stat} that the agent needs. A zombie counts as exited. */
public record ProcessStat(String name, long startTicks, boolean exited) {
    // These positions are counted from the field after the name.
    private static final int STATE = 0;
    private static final int THREADS = 17;
    private static final int START_TIME = 19;

    public static Optional<ProcessStat> parse(String text) {
        // The name may itself hold spaces and parentheses.
        int open = text.indexOf('(');
        int close = text.lastIndexOf(')');
        if (open < 0 || close < open) {
            return Optional.empty();
        }
        String[] fields = text.substring(close + 1).strip().split(" ", -1);
        try {
            if (fields.length <= START_TIME) {
                return Optional.empty();
            }
            // A process whose first thread has ended shows as a zombie while its other threads work on.
            boolean exited = Set.of("Z", "X").contains(fields[STATE]) && Long.parseLong(fields[THREADS]) <= 1;
            return Optional.of(
                    new ProcessStat(text.substring(open + 1, close), Long.parseLong(fields[START_TIME]), exited));
        } catch (NumberFormatException e) {
            return Optional.empty();
        }
    }
}
