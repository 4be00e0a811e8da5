package dev.berth.agent.power.tuning;

import dev.berth.agent.gpu.ClockReading;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Infers whether somebody else has locked one clock of one GPU, which NVML cannot tell. A lock has a floor and a ceiling,
 * so a clock counts as unlocked only when it has been seen at both ends of its table.
 */
public final class ClockLockDetector {
    /** How long the clock may take to fall after the last process has left. */
    private static final Duration WIND_DOWN = Duration.ofSeconds(15);

    /** Longer than a change of clock, and than the delay of the utilisation figure. */
    private static final Duration SETTLING = Duration.ofSeconds(1);

    /** The driver may round a ceiling. Taking the agent's own lock for another's would leave it in place. */
    private static final double CEILING_TOLERANCE = 1.05;

    public enum Load {
        /** The GPU has no process and no grant, so nothing is about to raise its clock. */
        VACANT,
        LIGHT,
        BUSY
    }

    public enum Verdict {
        UNLOCKED,
        MAYBE_LOCKED,
        /** The agent's own lock is no longer in force, so the agent must not unlock the clock. */
        REPLACED
    }

    private final int lowestMHz;
    private final int topMHz;
    private boolean hasNoFloor;
    private boolean hasNoCeiling;
    private Duration windsDownUntil = Duration.ZERO;
    private OptionalLong lastOwnCeilingMHz = OptionalLong.empty();
    private @Nullable Duration unexpectedSince;

    /** The table is in rising order. {@code hasNoFloor} is what an earlier run of the agent found in this boot. */
    public ClockLockDetector(List<Integer> tableMHz, boolean hasNoFloor) {
        this.lowestMHz = tableMHz.getFirst();
        this.topMHz = tableMHz.getLast();
        this.hasNoFloor = hasNoFloor;
    }

    /** Only a GPU with no process shows this, so it is worth keeping across a restart. */
    public boolean hasNoFloor() {
        return hasNoFloor;
    }

    public Verdict verdict() {
        return hasNoFloor && hasNoCeiling ? Verdict.UNLOCKED : Verdict.MAYBE_LOCKED;
    }

    /** {@code ownCeilingMHz} is present while the agent has locked the clock. */
    public Verdict observe(ClockReading clock, Load load, OptionalLong ownCeilingMHz, Duration now) {
        if (!ownCeilingMHz.equals(lastOwnCeilingMHz)) {
            lastOwnCeilingMHz = ownCeilingMHz;
            unexpectedSince = null;
        }
        if (ownCeilingMHz.isEmpty()) {
            observeFloor(clock, load, now);
            observeCeiling(clock, load, now);
            return verdict();
        }
        windsDownUntil = now.plus(WIND_DOWN);
        if (updateUnexpected(clock.mhz() > ownCeilingMHz.getAsLong() * CEILING_TOLERANCE, now)) {
            hasNoFloor = false;
            return Verdict.REPLACED;
        }
        return verdict();
    }

    private void observeFloor(ClockReading clock, Load load, Duration now) {
        if (clock.mhz() <= lowestMHz) {
            hasNoFloor = true;
            windsDownUntil = now;
        } else if (load != Load.VACANT) {
            windsDownUntil = now.plus(WIND_DOWN);
        } else if (now.compareTo(windsDownUntil) >= 0) {
            hasNoFloor = false;
        }
    }

    /** An empty GPU does not show a ceiling that is set meanwhile, so each job must show again that there is none. */
    private void observeCeiling(ClockReading clock, Load load, Duration now) {
        boolean heldDown = updateUnexpected(load == Load.BUSY && clock.mhz() < topMHz && !clock.throttled(), now);
        if (load == Load.VACANT || heldDown) {
            hasNoCeiling = false;
        } else if (clock.mhz() >= topMHz) {
            hasNoCeiling = true;
        }
    }

    /** Returns whether the clock has been unexpected for long enough to count. */
    private boolean updateUnexpected(boolean unexpected, Duration now) {
        if (!unexpected) {
            unexpectedSince = null;
        } else if (unexpectedSince == null) {
            unexpectedSince = now;
        }
        return unexpectedSince != null && now.minus(unexpectedSince).compareTo(SETTLING) >= 0;
    }
}
