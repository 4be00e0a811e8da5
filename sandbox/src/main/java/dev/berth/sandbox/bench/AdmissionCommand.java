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
    private static final int WARM_UP = 200;
    private static final int CARDS = 8;
    private static final int MOST_PODS = 100_000;

    record Run(Timings onePod, double burstPodsPerSecond) {}

    record Result(Run scheduler, Run berth, double p50Ratio, double burstRatio) {}

    @Option(names = "--nodes", paramLabel = "N", description = "Nodes of 8 T4s (default: ${DEFAULT-VALUE}).")
    int nodes = 100;

    @Option(names = "--samples", paramLabel = "N", description = "Pods to time one by one (default: ${DEFAULT-VALUE}).")
    int samples = 100;

    @Option(names = "--burst", paramLabel = "N", description = "Pods in the burst (default: ${DEFAULT-VALUE}).")
    int burst = 2000;

    @Mixin
    Output output;

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxException.requireRange("--samples", samples, MOST_PODS);
        SandboxException.requireRange("--burst", burst, MOST_PODS);
        int needed = Math.ceilDiv(WARM_UP + samples + burst, 3 * CARDS);
        if (nodes < needed) {
            throw new SandboxException("three pods fit on a card, so these need --nodes " + needed + " or more");
        }
        Run scheduler = run("--no-berth");
        Run berth = run("--light");
        output.print(new Result(
                scheduler,
                berth,
                ratio(berth.onePod.p50Ms(), scheduler.onePod.p50Ms()),
                ratio(berth.burstPodsPerSecond, scheduler.burstPodsPerSecond)));
        return 0;
    }

    private Run run(String mode) throws IOException, InterruptedException {
        try (Scratch sandbox = new Scratch(mode, "--nodes=" + nodes, "--gpus=" + CARDS);
                Bindings bindings = new Bindings(sandbox.client())) {
            Arrivals arrivals = new Arrivals(sandbox.client(), bindings, "4Gi");
            arrivals.warmUp("warm-", WARM_UP);
            return new Run(arrivals.oneByOne("single-", samples), arrivals.burst("burst-", burst));
        }
    }

    private static double ratio(double one, double other) {
        return Math.round(one / other * 100) / 100.0;
    }
}
