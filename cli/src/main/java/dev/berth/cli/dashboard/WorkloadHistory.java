package dev.berth.cli.dashboard;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.WorkloadState;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The cluster keeps no series of a workload's memory, so this keeps the changes that are seen while the dashboard runs. */
final class WorkloadHistory {
    static final int MOST_SAMPLES = 240;

    /** {@code at} is in milliseconds since the epoch. */
    record Sample(long at, String state, long usedMiB) {}

    private record Series(String uid, Deque<Sample> samples) {}

    private final InstantSource clock;
    private final Map<String, Series> byKey = new HashMap<>();

    WorkloadHistory(InstantSource clock) {
        this.clock = clock;
    }

    synchronized void record(String key, String uid, JsonNode status) {
        Series series = byKey.get(key);
        if (series == null || !series.uid().equals(uid)) {
            series = new Series(uid, new ArrayDeque<>());
            byKey.put(key, series);
        }
        Sample sample = new Sample(
                clock.millis(),
                status.path("state").asText(WorkloadState.Queued.name()).intern(),
                status.path("vramUsedMiB").asLong());
        Sample last = series.samples().peekLast();
        if (last == null || last.usedMiB() != sample.usedMiB() || !last.state().equals(sample.state())) {
            series.samples().addLast(sample);
        }
        if (series.samples().size() > MOST_SAMPLES) {
            series.samples().removeFirst();
        }
    }

    synchronized void forget(String key) {
        byKey.remove(key);
    }

    synchronized List<Sample> samples(String key, String uid) {
        Series series = byKey.get(key);
        return series != null && series.uid().equals(uid) ? List.copyOf(series.samples()) : List.of();
    }
}
