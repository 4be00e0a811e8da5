package dev.berth.agent.power.tuning;

import dev.berth.agent.gpu.ClockReading;
import dev.berth.agent.gpu.GpuSetting;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.host.Journal;
import dev.berth.agent.power.tuning.ClockLockDetector.Verdict;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Knows which clocks the agent may lock: those that no administrator has locked, and that the GPU has not refused. */
public final class ClockLocks {
    private static final Logger LOG = LoggerFactory.getLogger(ClockLocks.class);

    private record Clock(String uuid, GpuSetting setting) {}

    private final PowerDriver driver;
    private final NodeTuner tuners;
    private final Journal floors;
    private final Map<Clock, ClockLockDetector> detectors = new HashMap<>();

    /** {@code floors} has an entry for each clock that was last seen to have no floor. */
    public ClockLocks(PowerDriver driver, NodeTuner tuners, Journal floors) {
        this.driver = driver;
        this.tuners = tuners;
        this.floors = floors;
    }

    public void observe(
            String uuid,
            SettingRange range,
            Map<GpuSetting, ClockReading> readings,
            ClockLockDetector.Load load,
            Duration now) {
        readings.forEach((setting, reading) -> {
            Clock clock = new Clock(uuid, setting);
            ClockLockDetector detector =
                    detectors.computeIfAbsent(clock, _ -> new ClockLockDetector(range.table(setting), recall(clock)));
            boolean hadNoFloor = detector.hasNoFloor();
            if (detector.observe(reading, load, tuners.applied(uuid, setting), now) == Verdict.REPLACED) {
                tuners.abandon(uuid, setting);
            }
            if (detector.hasNoFloor() != hadNoFloor) {
                // The write waits for the disk, which the agent's loop must not do.
                driver.execute(uuid, () -> store(clock, !hadNoFloor));
            }
        });
    }

    /** The range without the clocks that must be left alone. */
    public SettingRange restrict(String uuid, SettingRange range) {
        SettingRange allowed = range;
        for (GpuSetting setting : GpuSetting.CLOCKS) {
            if (mayBeLocked(uuid, setting) || tuners.refuses(uuid, setting)) {
                allowed = allowed.withoutLock(setting);
            }
        }
        return allowed;
    }

    public boolean mayBeLocked(String uuid, GpuSetting setting) {
        ClockLockDetector detector = detectors.get(new Clock(uuid, setting));
        return detector == null || detector.verdict() != Verdict.UNLOCKED;
    }

    private boolean recall(Clock clock) {
        try {
            return floors.find(clock.setting.name(), clock.uuid).isPresent();
        } catch (IOException e) {
            LOG.warn("The clocks of {} are left alone until it has been empty: {}", clock.uuid, e.toString());
            return false;
        }
    }

    private void store(Clock clock, boolean hasNoFloor) {
        Journal.Entry entry = new Journal.Entry(clock.setting.name(), clock.uuid, OptionalLong.empty());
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
