package dev.berth.sandbox.chaos;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;

/** Draws the work for nodes of two T4s: enough at first to fill the GPUs, and then about as much as they get through. */
final class TaskMix {
    static final int GPUS_PER_NODE = 2;
    static final String TOO_BIG = "too-big";
    static final String OTHER_NAMESPACE = "other-team";

    private static final int AT_FIRST_PER_NODE = 3;
    private static final double MS_BETWEEN_PER_NODE = 5000;
    private static final int WHOLE_GPU_HOLDS_MIB = 12 * 1024;

    private TaskMix() {}

    static List<Task> draw(Random random, int nodes, Duration length) {
        int longestMs = Math.clamp(length.toMillis() / 2, 6000, 30_000);
        List<Task> tasks = new ArrayList<>();
        tasks.add(new Task(
                TOO_BIG,
                Task.Kind.GpuWorkload,
                Duration.ZERO,
                3,
                1,
                Optional.of(20 * 1024),
                1024,
                1,
                Task.Manner.DEAF,
                false,
                false,
                Optional.empty()));
        for (Duration at = Duration.ZERO; at.compareTo(length) < 0; ) {
            boolean atFirst = tasks.size() < nodes * AT_FIRST_PER_NODE;
            Task task = one(random, tasks.size(), at, atFirst ? 0 : random.nextInt(4), longestMs);
            tasks.addAll(
                    task.kind() == Task.Kind.Job && random.nextInt(3) > 0
                            ? IntStream.range(0, Task.GANG_SIZE)
                                    .mapToObj(task::asRank)
                                    .toList()
                            : List.of(task));
            at = atFirst ? at : at.plusMillis((long) (random.nextExponential() * MS_BETWEEN_PER_NODE / nodes));
        }
        return tasks;
    }

    private static Task one(Random random, int number, Duration arrival, int priority, int longestMs) {
        Task.Kind kind = switch (random.nextInt(5)) {
            case 0 -> Task.Kind.Job;
            case 1 -> Task.Kind.Pod;
            default -> Task.Kind.GpuWorkload;
        };
        Optional<Integer> vramMiB = Optional.of(1024 * random.nextInt(3, 13)).filter(_ -> random.nextInt(10) > 0);
        return new Task(
                kind.name().toLowerCase(Locale.ROOT) + "-" + number,
                kind,
                arrival,
                priority,
                random.nextInt(10) == 0 ? GPUS_PER_NODE : 1,
                vramMiB,
                // Some leave part of their grant unused, which must not look free.
                vramMiB.map(mib -> random.nextBoolean() ? mib : mib / 2).orElse(WHOLE_GPU_HOLDS_MIB),
                // Urgent work is short, and finds the GPUs full of work that is not.
                (priority == 0 ? random.nextInt(longestMs / 2, longestMs) : random.nextInt(1000, 4000)) / Task.STEP_MS,
                manner(random, kind),
                random.nextBoolean(),
                kind == Task.Kind.Job && random.nextBoolean(),
                Optional.empty());
    }

    /** No bare pod exits on the signal, because nothing would create it again. */
    private static Task.Manner manner(Random random, Task.Kind kind) {
        return switch (random.nextInt(12)) {
            case 0 -> Task.Manner.DEAF;
            case 1 -> Task.Manner.ONLY_CATCHES;
            case 2 -> Task.Manner.ONLY_NAMES;
            case 8, 9, 10, 11 -> Task.Manner.FREEZES;
            case 3, 4 -> Task.Manner.SAVES_AND_GOES_ON;
            default -> kind == Task.Kind.Pod ? Task.Manner.SAVES_AND_GOES_ON : Task.Manner.SAVES_AND_EXITS;
        };
    }
}
