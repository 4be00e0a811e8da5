package dev.berth.agent.power;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What is known of each rung of the ladder, and what the time spent on them has cost. Rung 0 is the baseline. */
final class Trials {
    /** The scatter of a window's pace that is assumed until the job has shown its own. */
    private static final double ASSUMED_SCATTER = 0.01;

    private static final double SMALLEST_SURPRISE = 0.06;

    private static final class Rung {
        int windows;
        double secondsPerStep;
        double watts;
        double heldS;

        double joulesPerStep() {
            return secondsPerStep * watts;
        }
    }

    private final List<Rung> rungs =
            Stream.generate(Rung::new).limit(Ladder.RUNGS).toList();
    private final Rung baseline = rungs.getFirst();
    private double squares = ASSUMED_SCATTER * ASSUMED_SCATTER;
    private int residuals = 1;
    private double chargedS;

    void hold(int rung, double seconds) {
        rungs.get(rung).heldS += seconds;
    }

    /** Books time that the job lost otherwise than by running slower. */
    void charge(double seconds) {
        chargedS += seconds;
    }

    void add(int index, Stopwatch.Window window) {
        Rung rung = rungs.get(index);
        if (rung.windows > 0) {
            squares += Math.pow(drift(index, window), 2) * rung.windows / (rung.windows + 1);
            residuals++;
        }
        rung.windows++;
        rung.secondsPerStep += (window.secondsPerStep() - rung.secondsPerStep) / rung.windows;
        rung.watts += (window.watts() - rung.watts) / rung.windows;
    }

    /** Whether the window is too unlike the rung's earlier ones to be of the same job. */
    boolean surprising(int index, Stopwatch.Window window) {
        Rung rung = rungs.get(index);
        double tolerance = Math.max(SMALLEST_SURPRISE, 5 * scatter());
        return rung.windows > 0
                && (Math.abs(drift(index, window)) > tolerance
                        || Math.abs(window.watts() / rung.watts - 1) > 2 * tolerance);
    }

    /** How much slower the window was than its rung's mean. */
    double drift(int index, Stopwatch.Window window) {
        return window.secondsPerStep() / rungs.get(index).secondsPerStep - 1;
    }

    int windows(int rung) {
        return rungs.get(rung).windows;
    }

    /** An error in the baseline shifts every rung, so this allows for two standard errors of it. */
    double slowdownAtWorst(int rung) {
        return rung == 0 ? 0 : slowdown(rung) + 2 * scatter() / Math.sqrt(baseline.windows);
    }

    double slowdown(int rung) {
        return rungs.get(rung).secondsPerStep / baseline.secondsPerStep - 1;
    }

    double energyShare(int rung) {
        return rungs.get(rung).joulesPerStep() / baseline.joulesPerStep();
    }

    /** The seconds that the job may still lose. The past is priced again whenever a rung is known better. */
    double creditS(double budget) {
        double credit = -chargedS;
        for (int rung = 0; rung < Ladder.RUNGS; rung++) {
            if (windows(rung) > 0) {
                credit += rungs.get(rung).heldS * ((1 + budget) / (1 + slowdownAtWorst(rung)) - 1);
            }
        }
        return credit;
    }

    Optional<Saving> saving() {
        double seconds = 0;
        double joules = 0;
        double steps = 0;
        for (Rung rung : rungs) {
            if (rung.windows > 0) {
                seconds += rung.heldS;
                joules += rung.heldS * rung.watts;
                steps += rung.heldS / rung.secondsPerStep;
            }
        }
        return windows(1) == 0
                ? Optional.empty()
                : Optional.of(new Saving(
                        100 * (1 - joules / (steps * baseline.joulesPerStep())),
                        100 * ((seconds + chargedS) / (steps * baseline.secondsPerStep) - 1)));
    }

    private double scatter() {
        return Math.sqrt(squares / residuals);
    }
}
