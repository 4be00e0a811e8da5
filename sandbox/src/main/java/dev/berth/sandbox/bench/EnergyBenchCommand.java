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
final class EnergyBenchCommand implements Runnable {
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
    ResultOption output;

    @Override
    public void run() {
        output.print(measure(
                files.stream()
                        .flatMap(file -> PowerCurveFile.read(file).stream())
                        .toList(),
                slowdownPercent,
                seed));
    }

    static Result measure(List<PowerCurve> curves, double slowdownPercent, long seed) {
        PowerPolicySpec policy = ResultOption.policy(PowerPolicySpec.Mode.Adaptive, slowdownPercent);
        double budget = slowdownPercent / 100;
        Random seeds = new Random(seed);
        List<Double> savings = new ArrayList<>();
        List<Double> slowdowns = new ArrayList<>();
        for (PowerCurve curve : curves) {
            JobModel job = new JobModel(STEP_S, 1, 0, NOISE, seeds.nextLong());
            PowerSimulation.Outcome baseline = PowerSimulation.untouched(curve, job);
            PowerSimulation.Outcome outcome =
                    new PowerSimulation(curve, job).run(new AgentPowerDriver(policy, curve.range()));
            savings.add(outcome.saving(baseline));
            slowdowns.add(outcome.slowdown(baseline));
        }
        return new Result(
                meanPercent(savings, saving -> saving),
                meanPercent(curves, curve -> curve.bestSaving(budget, false)),
                meanPercent(slowdowns, slowdown -> ResultOption.percent(slowdown) <= slowdownPercent ? 1 : 0),
                meanPercent(curves, curve -> curve.bestSaving(budget, true)),
                meanPercent(slowdowns, slowdown -> slowdown),
                ResultOption.percent(Collections.max(slowdowns)),
                curves.size());
    }

    private static <T> double meanPercent(List<T> items, ToDoubleFunction<T> share) {
        return ResultOption.percent(items.stream().mapToDouble(share).average().orElseThrow());
    }
}
