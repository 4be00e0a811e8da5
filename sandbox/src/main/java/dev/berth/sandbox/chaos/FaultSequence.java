package dev.berth.sandbox.chaos;

import java.time.Duration;
import java.util.List;
import java.util.Random;

/** Faults that come one after another, each mended before the next. Those of different lanes overlap. */
record FaultSequence(Duration meanPause, List<Fault> faults) {
    interface Fault {
        void inflictAndMend(Random random) throws InterruptedException;
    }

    /** Every fault comes at least once, however short the run. */
    void run(Random random, Duration length) throws InterruptedException {
        long endNs = System.nanoTime() + length.toNanos();

        long firstPauseMs = Math.min(meanPause.toMillis(), length.toMillis() / 2 / faults.size());
        for (int turn = 0; ; turn++) {
            boolean owed = turn < faults.size();
            long pauseMs = random.nextLong(1 + 2 * (owed ? firstPauseMs : meanPause.toMillis()));
            if (!owed && System.nanoTime() + Duration.ofMillis(pauseMs).toNanos() - endNs > 0) {
                return;
            }
            Thread.sleep(pauseMs);
            faults.get(turn % faults.size()).inflictAndMend(random);
        }
    }

    /** Lets a fault last for a while. */
    static void linger(Random random) throws InterruptedException {
        Thread.sleep(random.nextLong(200, 3000));
    }

    static <T> T oneOf(List<T> choices, Random random) {
        return choices.get(random.nextInt(choices.size()));
    }
}
