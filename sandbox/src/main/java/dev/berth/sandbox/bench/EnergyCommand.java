package dev.berth.sandbox.bench;

import dev.berth.api.PowerPolicySpec;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "energy", description = "Run a one-hour job under mode Adaptive on each measured curve.")
final class EnergyCommand implements Runnable {
    private static final double STEP_S = 0.5;
    private static final double NOISE = 0.01;

    /** The savings and the slowdown are means over the jobs. */
    record Result(
            double savingPercent,
            double oracleSavingPercent,
            double withinBudgetPercent,
            double interpolatedOracleSavingPercent,
            double slowdownPercent,
            double worstSlowdownPercent,
            int jobs) {}

    @Option(
            names = "--curves",
            required = true,
            paramLabel = "FILE",
            description = "Zeus's measurements by power limit, or Perseus's by clock. Repeat it for more files.")
    List<Path> files = new ArrayList<>();

    @Option(names = "--slowdown", paramLabel = "PERCENT", description = "maxSlowdownPercent (default 5).")
    double slowdownPercent = 5;

    @Option(names = "--seed", description = "Of the timing noise (default 1).")
    long seed = 1;

    @Mixin
    Output output;

    @Override
    public void run() {
        output.print(measure(
                files.stream().flatMap(file -> CurveFile.read(file).stream()).toList(), slowdownPercent, seed));
    }

    static Result measure(List<Curve> curves, double slowdownPercent, long seed) {
        PowerPolicySpec policy = Output.policy(PowerPolicySpec.Mode.Adaptive, slowdownPercent);
        double budget = slowdownPercent / 100;
        Random seeds = new Random(seed);
        List<Double> savings = new ArrayList<>();
        List<Double> slowdowns = new ArrayList<>();
        for (Curve curve : curves) {
            Job job = new Job(STEP_S, 1, 0, NOISE, seeds.nextLong());
            Trial.Outcome baseline = Trial.untouched(curve, job);
            Trial.Outcome outcome = new Trial(curve, job).run(new AgentPilot(policy, curve.range()));
            savings.add(outcome.saving(baseline));
            slowdowns.add(outcome.slowdown(baseline));
        }
        return new Result(
                meanPercent(savings, saving -> saving),
                meanPercent(curves, curve -> curve.bestSaving(budget, false)),
                meanPercent(slowdowns, slowdown -> Output.percent(slowdown) <= slowdownPercent ? 1 : 0),
                meanPercent(curves, curve -> curve.bestSaving(budget, true)),
                meanPercent(slowdowns, slowdown -> slowdown),
                Output.percent(Collections.max(slowdowns)),
                curves.size());
    }

    private static <T> double meanPercent(List<T> items, ToDoubleFunction<T> share) {
        return Output.percent(items.stream().mapToDouble(share).average().orElseThrow());
    }
}
