package dev.berth.agent.power.plan;

import dev.berth.agent.telemetry.phase.PodActivity;
import java.time.Duration;
import java.util.Optional;

/**
 * Searches for the level at which one pod uses the least energy per step. The slowdown budget works like an account.
 * Time earns credit, and slow levels, trials and changes spend it. Nothing is tried unless the credit covers it.
 */
final class EnergyOptimizer {
    private static final double CHANGE_S = 0.2;

    /** The rest of the budget covers the noise of the window in progress. */
    private static final double SPENT_SHARE = 0.97;

    private static final int FIRST_BASELINE_WINDOWS = 2;
    private static final double BASELINE_EVERY_S = 300;

    /**
     * Measurements and credit expire after this time, so that neither a slow drift nor old credit can slow the job
     * down.
     */
    private static final double MEMORY_S = 7200;

    private static final double SILENCE_S = 300;

    /** How much slower an untried level is assumed to be than the level above it. */
    private static final double PROBE_RISK = 0.03;

    /** A level that is somewhat over the budget is worth using in turns with one that is under it. */
    private static final double OVERDRAFT_RATIO = 1.5;

    /** A change must save this share of the energy, and be affordable for this many windows. */
    private static final double WORTH_A_CHANGE = 0.005;

    private static final int SHORTEST_STAY = 6;

    private final double budget;
    private final ThroughputMeter throughput = new ThroughputMeter();
    private LevelStats stats = new LevelStats();
    private Optional<EnergySaving> saving = Optional.empty();
    private int level;
    private double ageS;
    private double sinceBaselineS;
    private double sinceWindowS;

    EnergyOptimizer(double maxSlowdownPercent, Duration now) {
        budget = SPENT_SHARE * maxSlowdownPercent / 100;
        throughput.restart(now);
    }

    int level() {
        return level;
    }

    Optional<EnergySaving> saving() {
        return saving;
    }

    /** Charges the time that the phase controller has cost the same job. */
    void charge(double seconds) {
        stats.charge(seconds);
    }

    /** Drops the current measurement while the GPUs wait, because the job's speed then says nothing about the level. */
    void pause(Duration now) {
        throughput.restart(now);
    }

    void work(Duration now, Optional<PodActivity.Progress> progress, double joules, double elapsedS) {
        stats.hold(level, elapsedS);
        ageS += elapsedS;
        sinceBaselineS += elapsedS;
        sinceWindowS += elapsedS;
        Optional<ThroughputMeter.Window> window = progress.flatMap(report -> throughput.next(report, joules, elapsedS));
        if (window.isPresent()) {
            sinceWindowS = 0;
            learn(now, window.get());
        } else if (sinceWindowS > SILENCE_S && level > 0) {
            startOver(now, 0);
        }
    }

    private void learn(Duration now, ThroughputMeter.Window window) {
        if (stats.surprising(level, window)) {
            double drift = Math.max(0, stats.drift(level, window));
            startOver(now, level == 0 ? 0 : window.seconds() * drift / (1 + drift));
            return;
        }
        stats.add(level, window);
        saving = stats.saving().or(() -> saving);
        sinceBaselineS = level == 0 ? 0 : sinceBaselineS;
        if (ageS > MEMORY_S) {
            startOver(now, 0);
        } else {
            move(now, choose(window.seconds()));
        }
    }

    private int choose(double windowS) {
        if (stats.windows(0) < FIRST_BASELINE_WINDOWS || sinceBaselineS > BASELINE_EVERY_S) {
            return 0;
        }
        // The cost of returning to the baseline is always kept in reserve.
        double creditS = stats.creditS(budget) - CHANGE_S;
        int untried = 1;
        while (untried < ClockLevels.LEVELS && stats.windows(untried) > 0) {
            untried++;
        }
        double deepest = stats.slowdown(untried - 1);
        boolean promising = untried < ClockLevels.LEVELS && deepest < 2 * budget + PROBE_RISK;
        if (promising && creditS >= CHANGE_S + windowS * Math.max(0, deepest + PROBE_RISK - budget)) {
            return untried;
        }
        // While untried levels look promising, the credit is saved for trying them.
        return cheapest(untried, promising ? budget : OVERDRAFT_RATIO * budget, creditS, windowS);
    }

    private int cheapest(int tried, double slowest, double creditS, double windowS) {
        int best = 0;
        double least = level == 0 ? 1 - WORTH_A_CHANGE : 1;
        for (int candidate = 1; candidate < tried; candidate++) {
            boolean staying = candidate == level;
            double slowdown = stats.slowdownAtWorst(candidate);
            double costS = (staying ? 0 : CHANGE_S) + (staying ? 1 : SHORTEST_STAY) * windowS * (slowdown - budget);
            double energy = stats.energyShare(candidate) - (staying ? WORTH_A_CHANGE : 0);
            if (slowdown <= slowest && costS <= creditS && energy < least) {
                best = candidate;
                least = energy;
            }
        }
        return best;
    }

    /** Starts the search again. A debt is carried over, but credit is not. */
    private void startOver(Duration now, double lostS) {
        double debtS = Math.max(0, lostS - stats.creditS(budget));
        stats = new LevelStats();
        stats.charge(debtS);
        ageS = 0;
        sinceWindowS = 0;
        move(now, 0);
    }

    private void move(Duration now, int next) {
        if (next != level) {
            level = next;
            stats.charge(CHANGE_S);
            throughput.restart(now);
        }
    }
}
