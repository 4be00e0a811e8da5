package dev.berth.sandbox.simulation;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** Virtual time, the tasks that are due in it, and the only source of chance. Times are milliseconds since the start. */
final class Timeline implements InstantSource {
    static final int SECOND = 1000;
    private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");

    private record Task(long at, long order, Runnable action) {}

    private final PriorityQueue<Task> tasks =
            new PriorityQueue<>(Comparator.comparingLong(Task::at).thenComparingLong(Task::order));
    private final SplittableRandom random;
    private long now;
    private long scheduled;

    Timeline(long seed) {
        random = new SplittableRandom(seed);
    }

    long now() {
        return now;
    }

    @Override
    public Instant instant() {
        return instantAt(now);
    }

    static Instant instantAt(long time) {
        return START.plusMillis(time);
    }

    static long timeOf(Instant instant) {
        return Duration.between(START, instant.plusNanos(999_999)).toMillis();
    }

    /** The API server's timestamps have whole seconds. */
    String timestamp(long secondsFromNow) {
        return START.plusSeconds(now / SECOND + secondsFromNow).toString();
    }

    void at(long time, Runnable action) {
        tasks.add(new Task(Math.max(now, time), scheduled++, action));
    }

    void after(long delay, Runnable action) {
        at(now + delay, action);
    }

    void every(long period, Runnable action) {
        after(period, () -> {
            action.run();
            every(period, action);
        });
    }

    void runNext() {
        Task task = tasks.remove();
        now = task.at();
        task.action().run();
    }

    /** Both ends are included. */
    int between(int least, int most) {
        return random.nextInt(least, most + 1);
    }

    int seconds(int least, int most) {
        return between(least * SECOND, most * SECOND);
    }

    boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }

    <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    <T> Optional<T> pickAny(Stream<T> choices) {
        return Optional.of(choices.toList()).filter(list -> !list.isEmpty()).map(this::pick);
    }
}
