package dev.berth.operator;

import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * Keeps the heap in proportion to the cluster. Left alone, the serial collector lets replaced records pile up until the
 * heap is at its maximum, and a small maximum would end the operator of a large cluster.
 */
final class HeapKeeper {
    private static final Duration INTERVAL = Duration.ofSeconds(1);

    /** The young generation, and a little more. */
    private static final long SLACK_BYTES = 88L << 20;

    private static final double GROWTH = 1.25;

    private final LongSupplier usedBytes;
    private final Runnable collect;
    private long keptBytes;

    HeapKeeper(LongSupplier usedBytes, Runnable collect) {
        this.usedBytes = usedBytes;
        this.collect = collect;
    }

    static void start() {
        Runtime runtime = Runtime.getRuntime();
        HeapKeeper keeper = new HeapKeeper(() -> runtime.totalMemory() - runtime.freeMemory(), runtime::gc);
        Thread.ofVirtual().name("heap").start(keeper::run);
    }

    void check() {
        if (usedBytes.getAsLong() > keptBytes * GROWTH + SLACK_BYTES) {
            collect.run();
            keptBytes = usedBytes.getAsLong();
        }
    }

    private void run() {
        try {
            while (true) {
                Thread.sleep(INTERVAL);
                check();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
