package dev.berth.agent.freeze.local;

import dev.berth.agent.freeze.FreezeHost.Action;
import dev.berth.agent.freeze.FreezeHost.Outcome;
import dev.berth.agent.freeze.FreezeHost.ProcessState;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Runs {@code berth-freeze}, so that a driver which hangs or crashes cannot take the agent with it.
 *
 * @param cudaLibrary where {@code libcuda} is, if the loader would not find it
 */
public record FreezeProgram(Path program, Optional<Path> cudaLibrary) {
    public static final String NAME = "berth-freeze";

    private static final Pattern STATE = Pattern.compile("(\\d{1,9}) (running|locked|checkpointed|failed|untouched)");
    private static final Pattern FAILURE = Pattern.compile("failed (\\w+) (\\d+)");
    private static final Pattern DRIVER_TIME = Pattern.compile("driver (\\d{1,18})");
    private static final int NOTHING_CHANGED = 1;
    private static final int ENDED_BY_ALARM = 128 + 14;
    /** This is the code with which a lock gives up on the work that the process has submitted. */
    private static final String NOT_READY = "600";

    /** Waits until the program has ended. It cannot end in time if it hangs in the kernel, and is then left behind. */
    Outcome run(Action action, Path lock, List<Long> pids, Duration timeout) {
        List<String> command = new ArrayList<>(List.of(
                program.toString(),
                action.name().toLowerCase(Locale.ROOT),
                lock.toString(),
                Long.toString(timeout.toSeconds())));
        pids.forEach(pid -> command.add(pid.toString()));
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        cudaLibrary.ifPresent(path -> builder.environment().put("BERTH_CUDA_LIBRARY", path.toString()));
        Process process;
        try {
            process = builder.start();
        } catch (IOException e) {
            return parse(List.of(e.toString()), NOTHING_CHANGED, pids);
        }
        try {
            if (process.waitFor(timeout.plusSeconds(1))) {
                try (BufferedReader output = process.inputReader()) {
                    return parse(output.readAllLines(), process.exitValue(), pids);
                }
            }
        } catch (IOException e) {
            return new Outcome(Map.of(), e.toString(), false, Duration.ZERO);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        process.destroyForcibly();
        return parse(List.of(), ENDED_BY_ALARM, pids);
    }

    private static Outcome parse(List<String> lines, int status, List<Long> pids) {
        Map<Long, ProcessState> states = new HashMap<>();
        if (status == NOTHING_CHANGED) {
            pids.forEach(pid -> states.put(pid, ProcessState.UNTOUCHED));
        }
        matches(lines, STATE)
                .forEach(found -> states.put(
                        Long.valueOf(found.group(1)),
                        ProcessState.valueOf(found.group(2).toUpperCase(Locale.ROOT))));
        Optional<Matcher> failure = matches(lines, FAILURE).findFirst();
        return new Outcome(
                states,
                failure.map(found -> found.group(1) + " returned the code " + found.group(2))
                        .orElse("%s ended with the status %s and said \"%s\""
                                .formatted(NAME, status, String.join("; ", lines))),
                status == ENDED_BY_ALARM
                        || failure.filter(found -> found.group(2).equals(NOT_READY))
                                .isPresent(),
                Duration.of(
                        matches(lines, DRIVER_TIME)
                                .mapToLong(found -> Long.parseLong(found.group(1)))
                                .sum(),
                        ChronoUnit.MICROS));
    }

    private static Stream<Matcher> matches(List<String> lines, Pattern pattern) {
        return lines.stream().map(pattern::matcher).filter(Matcher::matches);
    }
}
