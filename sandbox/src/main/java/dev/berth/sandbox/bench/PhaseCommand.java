package dev.berth.sandbox.bench;

import dev.berth.agent.power.plan.PhaseProfiles;
import dev.berth.agent.power.plan.PowerCeilings;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "phase", description = "Run three one-hour jobs under mode Phase on a simulated A100.")
final class PhaseCommand implements Runnable {
    private static final GpuModel GPU = new FittedA100();
    private static final double NOISE = 0.01;

    record Figures(double slowdownPercent, double savingPercent, int changes) {}

    /** {@code foresight} is the job that stalls, under a controller that knows when each stall begins and ends. */
    record Result(Figures stalls, Figures foresight, Figures computeBound, Figures flipping) {}

    @Option(names = "--slowdown", paramLabel = "PERCENT", description = "maxSlowdownPercent (default 1).")
    double slowdownPercent = 1;

    @Option(names = "--seed", description = "Of the timing noise (default 1).")
    long seed = 1;

    @Mixin
    ResultOption output;

    @Override
    public void run() {
        output.print(measure(slowdownPercent, seed));
    }

    static Result measure(double slowdownPercent, long seed) {
        PowerPolicySpec policy = ResultOption.policy(PowerPolicySpec.Mode.Phase, slowdownPercent);
        JobModel stalls = new JobModel(0.5, 70, 15, NOISE, seed);
        return new Result(
                figures(stalls, new AgentPowerDriver(policy, GPU.range())),
                figures(stalls, foresight(PhaseProfiles.gpu(policy, MlPhase.DataLoading, GPU.range()))),
                figures(new JobModel(0.5, 1, 0, NOISE, seed), new AgentPowerDriver(policy, GPU.range())),
                figures(new JobModel(0.05, 1, 0.05, NOISE, seed), new AgentPowerDriver(policy, GPU.range())));
    }

    /** Steps down as a stall begins, and up just in time for its end. */
    private static PowerSimulation.Pilot foresight(PowerCeilings low) {
        return trial -> {
            double wakeAt = trial.stalledUntil() - PowerSimulation.CHANGE_S;
            trial.set(trial.now() < wakeAt ? low : PowerCeilings.AS_FOUND);
            return trial.now() < wakeAt ? wakeAt : Double.POSITIVE_INFINITY;
        };
    }

    private static Figures figures(JobModel job, PowerSimulation.Pilot pilot) {
        PowerSimulation.Outcome baseline = PowerSimulation.untouched(GPU, job);
        PowerSimulation.Outcome outcome = new PowerSimulation(GPU, job).run(pilot);
        return new Figures(
                ResultOption.percent(outcome.slowdown(baseline)),
                ResultOption.percent(outcome.saving(baseline)),
                outcome.changes());
    }
}
