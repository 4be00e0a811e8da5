package dev.berth.operator.cache;

import dev.berth.api.Names;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The preStop hook that keeps SIGTERM back until a deleted pod has checkpointed. It needs nothing but a shell in the
 * image. The agent ends the wait by creating a file, and without an agent the wait ends with the checkpoint grace.
 */
public final class PreStopHook {
    private static final String NAME = "berth-prestop";
    private static final String SCRIPT = "n=$(($1 * 10)); shift; while [ $n -gt 0 ] && [ ! -e \"$BERTH_DIR/"
            + Names.MAY_STOP_FILE + "\" ]; do sleep 0.1; n=$((n - 1)); done; [ $# -eq 0 ] || exec \"$@\"";
    private static final Pattern SHELL = Pattern.compile("(.*/)?(a|ba|da)?sh");

    private PreStopHook() {}

    /**
     * The command that waits, and then runs the user's own. It is empty if the user's command does not start a shell,
     * because the image may then have none, and the user's hook would be lost together with this one.
     */
    public static Optional<List<String>> before(List<String> own, long seconds) {
        String shell = own.isEmpty() ? "sh" : own.getFirst();
        return Optional.of(Stream.concat(Stream.of(shell, "-c", SCRIPT, NAME, Long.toString(seconds)), own.stream())
                        .toList())
                .filter(_ -> SHELL.matcher(shell).matches());
    }

    /** The longest wait of this command, if it is Berth's hook. */
    public static Optional<Duration> waitOf(List<String> command) {
        return command.size() >= 5
                        && command.get(3).equals(NAME)
                        && command.get(4).matches("\\d{1,9}")
                ? Optional.of(Duration.ofSeconds(Long.parseLong(command.get(4))))
                : Optional.empty();
    }
}
