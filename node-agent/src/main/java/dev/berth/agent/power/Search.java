package dev.berth.agent.power;

import dev.berth.agent.phase.PodActivity;
import java.time.Duration;
import java.util.Optional;

/**
 * Looks for the rung with the least energy per step, for one pod. The budget is an account: time earns credit, and slow
 * rungs, probes and changes spend it. Nothing is tried that the credit does not cover.
 */
final class Search {
    private static final double CHANGE_S = 0.2;

    /** The rest of the budget covers the noise of the window in progress. */
    private static final double SPENT_SHARE = 0.97;

    private static final int FIRST_BASELINE_WINDOWS = 2;
    private static final double BASELINE_EVERY_S = 300;

    /** Knowledge and credit lapse, so that neither a slow drift nor an old surplus can hurt the job. */
    private static final double MEMORY_S = 7200;

    private static final double SILENCE_S = 300;

    /** How much slower than the rung above it an untried rung is reckoned to be. */
    private static final double PROBE_RISK = 0.03;

    /** A rung somewhat over the budget is worth taking in turns with one under it. */
    private static final double OVERDRAFT_RATIO = 1.5;

    /** A change must save this share of the energy, and be affordable for this many windows. */
    private static final double WORTH_A_CHANGE = 0.005;

    private static final int SHORTEST_STAY = 6;

    private final double budget;
    private final Stopwatch stopwatch = new Stopwatch();
    private Trials trials = new Trials();
    private Optional<Saving> saving = Optional.empty();
    private int rung;
    private double ageS;
    private double sinceBaselineS;
    private double sinceWindowS;

    Search(double maxSlowdownPercent, Duration now) {
        budget = SPENT_SHARE * maxSlowdownPercent / 100;
        stopwatch.disturb(now);
    }

    int rung() {
        return rung;
    }

    Optional<Saving> saving() {
        return saving;
    }

    /** Books what the phase controller has cost the same job. */
    void charge(double seconds) {
        trials.charge(seconds);
    }

    /** The cards wait, so the job's pace says nothing of the rung. */
    void pause(Duration now) {
        stopwatch.disturb(now);
    }

    void work(Duration now, Optional<PodActivity.Progress> progress, double joules, double elapsedS) {
        trials.hold(rung, elapsedS);
        ageS += elapsedS;
        sinceBaselineS += elapsedS;
        sinceWindowS += elapsedS;
        Optional<Stopwatch.Window> window = progress.flatMap(report -> stopwatch.next(report, joules, elapsedS));
        if (window.isPresent()) {
            sinceWindowS = 0;
            learn(now, window.get());
        } else if (sinceWindowS > SILENCE_S && rung > 0) {
            startOver(now, 0);
        }
    }

    private void learn(Duration now, Stopwatch.Window window) {
        if (trials.surprising(rung, window)) {
            double drift = Math.max(0, trials.drift(rung, window));
            startOver(now, rung == 0 ? 0 : window.seconds() * drift / (1 + drift));
            return;
        }
        trials.add(rung, window);
        saving = trials.saving().or(() -> saving);
        sinceBaselineS = rung == 0 ? 0 : sinceBaselineS;
        if (ageS > MEMORY_S) {
            startOver(now, 0);
        } else {
            move(now, choose(window.seconds()));
        }
    }

    private int choose(double windowS) {
        if (trials.windows(0) < FIRST_BASELINE_WINDOWS || sinceBaselineS > BASELINE_EVERY_S) {
            return 0;
        }
        // The way back to the baseline is always paid for.
        double creditS = trials.creditS(budget) - CHANGE_S;
        int untried = 1;
        while (untried < Ladder.RUNGS && trials.windows(untried) > 0) {
            untried++;
        }
        double deepest = trials.slowdown(untried - 1);
        boolean promising = untried < Ladder.RUNGS && deepest < 2 * budget + PROBE_RISK;
        if (promising && creditS >= CHANGE_S + windowS * Math.max(0, deepest + PROBE_RISK - budget)) {
            return untried;
        }
        // While there is more to try, credit is kept for that.
        return cheapest(untried, promising ? budget : OVERDRAFT_RATIO * budget, creditS, windowS);
    }

    private int cheapest(int tried, double slowest, double creditS, double windowS) {
        int best = 0;
        double least = rung == 0 ? 1 - WORTH_A_CHANGE : 1;
        for (int candidate = 1; candidate < tried; candidate++) {
            boolean staying = candidate == rung;
            double slowdown = trials.slowdownAtWorst(candidate);
            double costS = (staying ? 0 : CHANGE_S) + (staying ? 1 : SHORTEST_STAY) * windowS * (slowdown - budget);
            double energy = trials.energyShare(candidate) - (staying ? WORTH_A_CHANGE : 0);
            if (slowdown <= slowest && costS <= creditS && energy < least) {
                best = candidate;
                least = energy;
            }
        }
        return best;
    }

    /** Debts are carried over, and credit is not. */
    private void startOver(Duration now, double lostS) {
        double debtS = Math.max(0, lostS - trials.creditS(budget));
        trials = new Trials();
        trials.charge(debtS);
        ageS = 0;
        sinceWindowS = 0;
        move(now, 0);
    }

    private void move(Duration now, int next) {
        if (next != rung) {
            rung = next;
            trials.charge(CHANGE_S);
            stopwatch.disturb(now);
        }
    }
}
