package dev.berth.operator.workload;

import dev.berth.api.GpuWorkload;
import dev.berth.api.WorkloadState;
import dev.berth.operator.story.Sighting;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Holds a workload's story back while the agent has yet to say why its pod ended, but not for an agent that is gone. */
final class Doubts {
    static final Duration LOOK_AGAIN = Duration.ofSeconds(2);

    /** Longer than the agent's watches take to come back after the API server was away. */
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private static final Duration FORGET_AFTER = Duration.ofHours(1);

    private final Sightings sightings;
    private final InstantSource clock;
    private final Map<String, Instant> sinceByPod = new ConcurrentHashMap<>();

    Doubts(Sightings sightings, InstantSource clock) {
        this.sightings = sightings;
        this.clock = clock;
    }

    boolean holdsBack(GpuWorkload workload, Optional<Sighting> sighting) {
        WorkloadState state = StatusWriter.statusOf(workload).state();
        if (sighting.isEmpty() || (state != null && state.finished())) {
            return false;
        }
        String uid = sighting.get().pod().ref().uid();
        if (!sightings.isEndInDoubt(sighting.get())) {
            sinceByPod.remove(uid);
            return false;
        }
        Instant now = clock.instant();
        sinceByPod.values().removeIf(since -> since.plus(FORGET_AFTER).isBefore(now));
        return now.isBefore(sinceByPod.computeIfAbsent(uid, _ -> now).plus(PATIENCE));
    }
}
