package dev.berth.sandbox.chaos;

import java.time.Duration;
import java.util.Optional;

/**
 * A piece of work: what it asks for, and how its program behaves.
 *
 * @param vramMiB on each GPU; empty asks for whole GPUs
 * @param holdsMiB what the program allocates on each GPU, which is never more than it asks for
 * @param podFailurePolicy whether its Job has one, which changes how Berth keeps the Job from counting an exit
 */
record Task(
        String name,
        Kind kind,
        Duration arrival,
        int priority,
        int gpus,
        Optional<Integer> vramMiB,
        int holdsMiB,
        int steps,
        Manner manner,
        boolean ignoresTerm,
        boolean podFailurePolicy) {
    static final int STEP_MS = 250;

    enum Kind {
        GpuWorkload,
        Job,
        Pod
    }

    /** What it has to do with the checkpoint signal. */
    enum Manner {
        DEAF(false, false),
        ONLY_CATCHES(false, true),
        ONLY_NAMES(true, false),
        SAVES_AND_GOES_ON(true, true),
        SAVES_AND_EXITS(true, true),
        /** It has no handler, and asks to be frozen instead. */
        FREEZES(false, false);

        final boolean namesSignal;
        final boolean catchesSignal;

        Manner(boolean namesSignal, boolean catchesSignal) {
            this.namesSignal = namesSignal;
            this.catchesSignal = catchesSignal;
        }
    }
}
