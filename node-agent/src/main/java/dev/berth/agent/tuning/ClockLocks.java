package dev.berth.agent.tuning;

import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.gpu.ClockReading;
import dev.berth.agent.gpu.Knob;
import dev.berth.agent.journal.Journal;
import dev.berth.agent.power.ClockLockDetector;
import dev.berth.agent.power.ClockLockDetector.Verdict;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Knows which clocks the agent may lock: those that no administrator has locked, and that the GPU has not refused. */
final class ClockLocks {
    private static final Logger LOG = LoggerFactory.getLogger(ClockLocks.class);

    private record Clock(String uuid, Knob knob) {}

    private final Tuners tuners;
    private final Journal floors;
    private final Map<Clock, ClockLockDetector> detectors = new HashMap<>();

    /** {@code floors} has an entry for each clock that was last seen to have no floor. */
    ClockLocks(Tuners tuners, Journal floors) {
        this.tuners = tuners;
        this.floors = floors;
    }

    void observe(
            String uuid, CardRange range, Map<Knob, ClockReading> readings, ClockLockDetector.Load load, Duration now) {
        readings.forEach((knob, reading) -> {
            Clock clock = new Clock(uuid, knob);
            ClockLockDetector detector =
                    detectors.computeIfAbsent(clock, _ -> new ClockLockDetector(range.table(knob), recall(clock)));
            boolean hadNoFloor = detector.hasNoFloor();
            if (detector.observe(reading, load, tuners.applied(uuid, knob), now) == Verdict.REPLACED) {
                tuners.abandon(uuid, knob);
            }
            if (detector.hasNoFloor() != hadNoFloor) {
                store(clock, detector.hasNoFloor());
            }
        });
    }

    /** The range without the clocks that must be left alone. */
    CardRange restrict(String uuid, CardRange range) {
        CardRange allowed = range;
        for (Knob knob : Knob.CLOCKS) {
            if (mayBeLocked(uuid, knob) || tuners.refuses(uuid, knob)) {
                allowed = allowed.withoutLock(knob);
            }
        }
        return allowed;
    }

    boolean mayBeLocked(String uuid, Knob knob) {
        ClockLockDetector detector = detectors.get(new Clock(uuid, knob));
        return detector == null || detector.verdict() != Verdict.UNLOCKED;
    }

    private boolean recall(Clock clock) {
        try {
            return floors.find(clock.knob.name(), clock.uuid).isPresent();
        } catch (IOException e) {
            LOG.warn("The clocks of {} are left alone until it has been empty: {}", clock.uuid, e.toString());
            return false;
        }
    }

    private void store(Clock clock, boolean hasNoFloor) {
        Journal.Entry entry = new Journal.Entry(clock.knob.name(), clock.uuid, OptionalLong.empty());
        try {
            if (hasNoFloor) {
                floors.record(entry);
            } else {
                floors.drop(entry);
            }
        } catch (IOException e) {
            LOG.warn("What is known about the clock locks of {} could not be stored: {}", clock.uuid, e.toString());
        }
    }
}
