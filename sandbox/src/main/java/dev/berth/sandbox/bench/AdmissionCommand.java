package dev.berth.sandbox.bench;

import dev.berth.sandbox.SandboxException;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "admission",
        description =
                "Time pods from creation to binding, with the scheduler alone and with Berth, in sandboxes of its own.")
public final class AdmissionCommand implements Callable<Integer> {
    private static final int WARM_UP = 20;
    private static final int GPUS = 8;
    private static final int MOST_PODS = 100_000;
    private static final int MOST_CHURN = 1000;

    record Run(Timings onePod, double burstPodsPerSecond, double churnPerSecond) {}

    record Result(Run scheduler, Run berth, double p50Ratio, double burstRatio) {}

    @Option(names = "--nodes", paramLabel = "N", description = "Nodes of 8 T4s (default: ${DEFAULT-VALUE}).")
    int nodes = 100;

    @Option(names = "--samples", paramLabel = "N", description = "Pods to time one by one (default: ${DEFAULT-VALUE}).")
    int samples = 100;

    @Option(names = "--burst", paramLabel = "N", description = "Pods in the burst (default: ${DEFAULT-VALUE}).")
    int burst = 2000;

    @Option(
            names = "--churn",
            paramLabel = "N",
            arity = "0..1",
            fallbackValue = "5",
            description =
                    "In both runs, create and delete N unrelated pods and N claims each second (without N: ${FALLBACK-VALUE}).")
    int churnPerSecond;

    @Option(names = "--dra", description = "Hand the GPUs over by DRA, where a light sandbox otherwise uses cdi.")
    boolean dra;

    @Mixin
    ResultOption output;

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxException.requireRange("--samples", samples, MOST_PODS);
        SandboxException.requireRange("--burst", burst, MOST_PODS);
        if (churnPerSecond != 0) {
            SandboxException.requireRange("--churn", churnPerSecond, MOST_CHURN);
        }
        int needed = Math.ceilDiv(WARM_UP + samples + burst, PodCreator.PODS_PER_GPU * GPUS);
        if (nodes < needed) {
            throw new SandboxException(
                    PodCreator.PODS_PER_GPU + " pods fit on a GPU, so these need --nodes " + needed + " or more");
        }
        Run scheduler = run(false);
        Run berth = run(true);
        output.print(new Result(
                scheduler,
                berth,
                ratio(berth.onePod.p50Ms(), scheduler.onePod.p50Ms()),
                ratio(berth.burstPodsPerSecond, scheduler.burstPodsPerSecond)));
        return 0;
    }

    private Run run(boolean withBerth) throws IOException, InterruptedException {
        try (TemporarySandbox sandbox = new TemporarySandbox(
                        withBerth ? "--light" : "--no-berth",
                        "--nodes=" + nodes,
                        "--gpus=" + GPUS,
                        "--operator-arg=--gpu-injection=" + (dra ? "dra" : "cdi"));
                BindingWatch bindings = BindingWatch.watch(sandbox.dir());
                BackgroundChurn churn = BackgroundChurn.start(sandbox, churnPerSecond)) {
            PodCreator arrivals = new PodCreator(sandbox.dir(), bindings, withBerth);
            return new Run(
                    arrivals.oneByOne("single-", WARM_UP, samples),
                    arrivals.burst("burst-", burst),
                    churn.measuredPerSecond());
        }
    }

    private static double ratio(double one, double other) {
        return Math.round(one / other * 100) / 100.0;
    }
}
