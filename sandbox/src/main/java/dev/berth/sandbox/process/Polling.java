package dev.berth.sandbox.process;

import dev.berth.sandbox.SandboxException;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Polls for a condition: quickly at first, then at a pace that leaves the CPU to what is being waited for. */
public final class Polling {
    private Polling() {}

    public static boolean within(Duration limit, BooleanSupplier done) {
        long start = System.nanoTime();
        for (long pauseMs = 5; !done.getAsBoolean(); pauseMs = Math.min(2 * pauseMs, 200)) {
            if (System.nanoTime() - start > limit.toNanos()) {
                return false;
            }
            try {
                Thread.sleep(pauseMs);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new SandboxException("interrupted", e);
            }
        }
        return true;
    }
}
