package dev.berth.operator.queue;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;

/** Keys that fall due at a time. A key has one time, which is the earliest that was set. */
public final class TimerQueue<K extends Comparable<K>> {
    private record Timer<K>(Instant at, K key) {}

    private final Map<K, Timer<K>> byKey = new HashMap<>();
    private final NavigableSet<Timer<K>> byTime =
            new TreeSet<>(Comparator.<Timer<K>, Instant>comparing(Timer::at).thenComparing(Timer::key));

    public void set(K key, Instant at) {
        Timer<K> known = byKey.get(key);
        if (known == null || at.isBefore(known.at)) {
            cancel(key);
            Timer<K> timer = new Timer<>(at, key);
            byKey.put(key, timer);
            byTime.add(timer);
        }
    }

    public void cancel(K key) {
        Optional.ofNullable(byKey.remove(key)).ifPresent(byTime::remove);
    }

    public Optional<Instant> next() {
        return byTime.isEmpty() ? Optional.empty() : Optional.of(byTime.first().at);
    }

    /** Removes the keys that are due, and returns them, earliest first. */
    public List<K> takeDue(Instant now) {
        List<K> due = new ArrayList<>();
        while (!byTime.isEmpty() && !byTime.first().at.isAfter(now)) {
            due.add(byTime.first().key);
            cancel(due.getLast());
        }
        return due;
    }
}
