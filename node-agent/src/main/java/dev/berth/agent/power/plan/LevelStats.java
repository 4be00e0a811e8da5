package dev.berth.agent.power.plan;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Holds the measurements of each level, and what the time on them has cost the job. Level 0 is the baseline. */
final class LevelStats {
    /** The variation in speed between windows that is assumed until the job has shown its own. */
    private static final double ASSUMED_SCATTER = 0.01;

    private static final double SMALLEST_SURPRISE = 0.06;

    private static final class Level {
        int windows;
        double secondsPerStep;
        double watts;
        double heldS;

        double joulesPerStep() {
            return secondsPerStep * watts;
        }
    }

    private final List<Level> levels =
            Stream.generate(Level::new).limit(ClockLevels.LEVELS).toList();
    private final Level baseline = levels.getFirst();
    private double squares = ASSUMED_SCATTER * ASSUMED_SCATTER;
    private int residuals = 1;
    private double chargedS;

    void hold(int level, double seconds) {
        levels.get(level).heldS += seconds;
    }

    /** Charges time that the job lost for a reason other than a slow level. */
    void charge(double seconds) {
        chargedS += seconds;
    }

    void add(int index, ThroughputMeter.Window window) {
        Level level = levels.get(index);
        if (level.windows > 0) {
            squares += Math.pow(drift(index, window), 2) * level.windows / (level.windows + 1);
            residuals++;
        }
        level.windows++;
        level.secondsPerStep += (window.secondsPerStep() - level.secondsPerStep) / level.windows;
        level.watts += (window.watts() - level.watts) / level.windows;
    }

    /** Returns whether the window differs so much from the level's earlier ones that the job must have changed. */
    boolean surprising(int index, ThroughputMeter.Window window) {
        Level level = levels.get(index);
        double tolerance = Math.max(SMALLEST_SURPRISE, 5 * scatter());
        return level.windows > 0
                && (Math.abs(drift(index, window)) > tolerance
                        || Math.abs(window.watts() / level.watts - 1) > 2 * tolerance);
    }

    /** Returns how much slower the window was than its level's mean. */
    double drift(int index, ThroughputMeter.Window window) {
        return window.secondsPerStep() / levels.get(index).secondsPerStep - 1;
    }

    int windows(int level) {
        return levels.get(level).windows;
    }

    /** Returns the slowdown plus two standard errors of the baseline, because an error there shifts every level. */
    double slowdownAtWorst(int level) {
        return level == 0 ? 0 : slowdown(level) + 2 * scatter() / Math.sqrt(baseline.windows);
    }

    double slowdown(int level) {
        return levels.get(level).secondsPerStep / baseline.secondsPerStep - 1;
    }

    double energyShare(int level) {
        return levels.get(level).joulesPerStep() / baseline.joulesPerStep();
    }

    /**
     * Returns the seconds that the job may still lose. Past time is priced with the latest measurements of each level.
     */
    double creditS(double budget) {
        double credit = -chargedS;
        for (int level = 0; level < ClockLevels.LEVELS; level++) {
            if (windows(level) > 0) {
                credit += levels.get(level).heldS * ((1 + budget) / (1 + slowdownAtWorst(level)) - 1);
            }
        }
        return credit;
    }

    Optional<EnergySaving> saving() {
        double seconds = 0;
        double joules = 0;
        double steps = 0;
        for (Level level : levels) {
            if (level.windows > 0) {
                seconds += level.heldS;
                joules += level.heldS * level.watts;
                steps += level.heldS / level.secondsPerStep;
            }
        }
        return windows(1) == 0
                ? Optional.empty()
                : Optional.of(new EnergySaving(
                        100 * (1 - joules / (steps * baseline.joulesPerStep())),
                        100 * ((seconds + chargedS) / (steps * baseline.secondsPerStep) - 1)));
    }

    private double scatter() {
        return Math.sqrt(squares / residuals);
    }
}
