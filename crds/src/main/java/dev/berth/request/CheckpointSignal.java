package dev.berth.request;

import java.util.Arrays;
import java.util.Locale;

/** The signals that a job may name for its checkpoint: those that a process can catch and that mean no fault. */
public enum CheckpointSignal {
    SIGHUP(1),
    SIGINT(2),
    SIGQUIT(3),
    SIGUSR1(10),
    SIGUSR2(12),
    SIGALRM(14),
    SIGTERM(15),
    SIGURG(23),
    SIGXCPU(24),
    SIGWINCH(28);

    private final int number;

    CheckpointSignal(int number) {
        this.number = number;
    }

    /** Its number on Linux, on x86-64 and on arm64. */
    public int number() {
        return number;
    }

    public static CheckpointSignal parse(String text) {
        String name = Text.tidy(text).toUpperCase(Locale.ROOT);
        for (CheckpointSignal signal : values()) {
            if (signal.name().equals(name) || signal.name().equals("SIG" + name)) {
                return signal;
            }
        }
        throw new InvalidValueException("is not a signal that a job can checkpoint on; write SIGUSR1, or another of "
                + Arrays.toString(values()));
    }
}
