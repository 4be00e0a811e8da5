package dev.berth.sandbox.chaos;

import java.time.Duration;
import java.util.Optional;

/**
 * A piece of work: what it asks for, and how its program behaves.
 *
 * @param vramMiB on each GPU; empty asks for whole GPUs
 * @param holdsMiB what the program allocates on each GPU, which is never more than it asks for
 * @param podFailurePolicy whether its Job has one, which changes how Berth keeps the Job from counting an exit
 * @param gang the name of the gang that it forms with one other task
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
        boolean podFailurePolicy,
        Optional<String> gang) {
    static final int STEP_MS = 250;

    static final int GANG_SIZE = 2;

    /** This Job as one rank of a gang that has its name. */
    Task asRank(int rank) {
        return new Task(
                name + "-rank" + rank,
                kind,
                arrival,
                priority,
                1,
                vramMiB,
                holdsMiB,
                steps,
                manner,
                ignoresTerm,
                podFailurePolicy,
                Optional.of(name));
    }

    /** Every third task is another team's. The name decides, so both ranks of a gang are in one namespace. */
    String namespace() {
        return Math.floorMod(gang.orElse(name).hashCode(), 3) == 0 ? TaskMix.OTHER_NAMESPACE : "default";
    }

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
