package dev.berth.agent;

import java.time.Duration;

/**
 * Collects the old generation whenever the heap has grown. The serial collector would first let garbage fill it up to
 * {@code -Xmx}, and a limit low enough to prevent that would end the agent of a node with many pods.
 */
final class HeapKeeper {
    private static final Duration INTERVAL = Duration.ofSeconds(5);

    private HeapKeeper() {}

    static void start() {
        Thread.ofPlatform().name("heap").daemon().start(HeapKeeper::run);
    }

    private static void run() {
        Runtime runtime = Runtime.getRuntime();
        long needed = 0;
        try {
            while (true) {
                Thread.sleep(INTERVAL);
                if (runtime.totalMemory() > needed) {
                    runtime.gc();
                    needed = runtime.totalMemory();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
