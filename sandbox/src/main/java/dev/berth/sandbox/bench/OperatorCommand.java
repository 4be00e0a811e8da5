package dev.berth.sandbox.bench;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.cluster.Startup;
import dev.berth.sandbox.process.Daemon;
import dev.berth.sandbox.process.ProcessSample;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "operator",
        description = "Measure the operator with many nodes and running GpuWorkloads, in a sandbox of its own.")
public final class OperatorCommand implements Callable<Integer> {
    private static final int AT_ONCE = 500;
    private static final int PODS_PER_NODE = 24;
    private static final int ARRIVALS = 30;
    private static final int WARM_UP_DRY_RUNS = 20;
    private static final int MOST_DRY_RUNS = 100_000;
    private static final int MOST_REST_SECONDS = 3600;

    /** The highest RSS that one process has had, and what it does when nothing changes. */
    record Life(double peakRssMb, double restingRssMb, double restingCorePercent) {}

    /** {@code webhook} times whole dry-run creations of a pod, so it is an upper bound on the webhook's own latency. */
    record Result(int nodes, int workloads, Life grown, Life restarted, Timings onePod, Timings webhook) {}

    @Option(names = "--nodes", paramLabel = "N", description = "Nodes of 8 T4s (default: ${DEFAULT-VALUE}).")
    int nodes = 500;

    @Option(names = "--workloads", paramLabel = "N", description = "GpuWorkloads of 4Gi (default: ${DEFAULT-VALUE}).")
    int workloads = 10_000;

    @Option(
            names = "--dry-runs",
            paramLabel = "N",
            description = "Dry-run pod creations that time the webhook (default: ${DEFAULT-VALUE}).")
    int dryRuns = 1000;

    @Option(
            names = "--rest",
            paramLabel = "S",
            description =
                    "Seconds over which CPU at rest is measured, after twice as many to settle (default: ${DEFAULT-VALUE}).")
    int restSeconds = 30;

    @Mixin
    ResultOption output;

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxException.requireRange("--workloads", workloads, nodes * PODS_PER_NODE - ARRIVALS);
        SandboxException.requireRange("--dry-runs", dryRuns, MOST_DRY_RUNS);
        SandboxException.requireRange("--rest", restSeconds, MOST_REST_SECONDS);
        try (TemporarySandbox sandbox = new TemporarySandbox("--light", "--nodes=" + nodes, "--gpus=8");
                BindingWatch bindings = BindingWatch.watch(sandbox.dir())) {
            for (int done = 0; done < workloads; done += AT_ONCE) {
                int first = done;
                int count = Math.min(AT_ONCE, workloads - first);
                PodCreator.inParallel(
                        sandbox.dir(), count, (connection, i) -> create(connection, "job-" + (first + i)));
                IntStream.range(first, first + count).forEach(i -> bindings.nanos("job-" + i));
                System.err.println("[bench] " + (first + count) + " workloads are bound");
            }
            Daemon operator = new Daemon(sandbox.dir(), "operator");
            Life grown = rest(operator);
            PodCreator arrivals = new PodCreator(sandbox.dir(), bindings, true);
            Timings webhook = arrivals.dryRuns(WARM_UP_DRY_RUNS, dryRuns);
            operator.stop(Duration.ofSeconds(10));
            operator.start();
            new Startup().waitFor("the operator to serve again", operator, operator::isListening);
            Life restarted = rest(operator);
            output.print(
                    new Result(nodes, workloads, grown, restarted, arrivals.oneByOne("late-", 0, ARRIVALS), webhook));
        }
        return 0;
    }

    private Life rest(Daemon operator) throws InterruptedException {
        Duration rest = Duration.ofSeconds(restSeconds);
        Thread.sleep(rest.multipliedBy(2));
        long pid = operator.process()
                .orElseThrow(() -> operator.blame("has ended"))
                .pid();
        ProcessSample before = ProcessSample.of(pid);
        Thread.sleep(rest);
        ProcessSample after = ProcessSample.of(pid);
        return new Life(
                Timings.tenths(after.peakRssMb()),
                Timings.tenths(after.rssMb()),
                Timings.tenths(100 * (after.cpuSeconds() - before.cpuSeconds()) / restSeconds));
    }

    private static void create(ApiConnection connection, String name) {
        connection.send("POST", "/apis/berth.dev/v1/namespaces/default/gpuworkloads", """
                {"apiVersion": "berth.dev/v1", "kind": "GpuWorkload", "metadata": {"name": "%s"},
                 "spec": {"vram": "4Gi", "template": {"spec": {"containers": [
                   {"name": "main", "image": "example.invalid/idle", "env": [{"name": "RUN", "value": "%1$s"}],
                    "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}]}}}}
                """.formatted(name));
    }
}
