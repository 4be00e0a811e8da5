package dev.berth.sandbox.e2e;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;

/** The one sandbox that most tests share, each on T4 nodes of its own. It goes down with the JVM. */
final class SharedSandbox {
    private static final int NODES = 5;
    private static final Deque<String> FREE = new ArrayDeque<>(
            IntStream.range(0, NODES).mapToObj(i -> "node-" + i).toList());
    private static final Semaphore TURNS = new Semaphore(NODES, true);
    private static final Sandbox SANDBOX = Sandbox.up(
            "--nodes=" + NODES,
            "--operator-arg=--max-checkpoint-grace=8s",
            "--operator-arg=--max-termination-grace=2s",
            "--operator-arg=--release-timeout=5s",
            "--operator-arg=--bind-timeout=3s");

    private SharedSandbox() {}

    static Team team(int nodes) {
        TURNS.acquireUninterruptibly(nodes);
        List<String> taken;
        synchronized (FREE) {
            taken = IntStream.range(0, nodes)
                    .mapToObj(_ -> FREE.removeFirst())
                    .sorted()
                    .toList();
        }
        return new Team(SANDBOX, taken, () -> {
            synchronized (FREE) {
                FREE.addAll(taken);
            }
            TURNS.release(nodes);
        });
    }
}
