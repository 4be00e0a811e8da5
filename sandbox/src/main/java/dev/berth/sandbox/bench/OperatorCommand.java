package dev.berth.sandbox.bench;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.process.Daemon;
import dev.berth.sandbox.process.Sample;
import io.fabric8.kubernetes.client.KubernetesClient;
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
    private static final Duration REST = Duration.ofSeconds(30);

    /** The highest RSS that one process has had, and what it does when nothing changes. */
    record Life(double peakRssMb, double restingRssMb, double restingCorePercent) {}

    record Result(int nodes, int workloads, Life grown, Life restarted, Timings onePod) {}

    @Option(names = "--nodes", paramLabel = "N", description = "Nodes of 8 T4s (default: ${DEFAULT-VALUE}).")
    int nodes = 500;

    @Option(names = "--workloads", paramLabel = "N", description = "GpuWorkloads of 4Gi (default: ${DEFAULT-VALUE}).")
    int workloads = 10_000;

    @Mixin
    Output output;

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxException.requireRange("--workloads", workloads, nodes * PODS_PER_NODE - ARRIVALS);
        try (Scratch sandbox = new Scratch("--light", "--nodes=" + nodes, "--gpus=8");
                Bindings bindings = new Bindings(sandbox.client())) {
            for (int done = 0; done < workloads; done += AT_ONCE) {
                int first = done;
                int count = Math.min(AT_ONCE, workloads - first);
                Arrivals.sideBySide(count, i -> create(sandbox.client(), "job-" + (first + i)));
                IntStream.range(first, first + count).forEach(i -> bindings.nanos("job-" + i));
                System.err.println("[bench] " + (first + count) + " workloads are bound");
            }
            Daemon operator = new Daemon(sandbox.dir(), "operator");
            Life grown = rest(operator);
            operator.stop(Duration.ofSeconds(10));
            operator.start();
            Life restarted = rest(operator);
            output.print(new Result(
                    nodes,
                    workloads,
                    grown,
                    restarted,
                    new Arrivals(sandbox.client(), bindings, "4Gi").oneByOne("late-", ARRIVALS)));
        }
        return 0;
    }

    private static Life rest(Daemon operator) throws InterruptedException {
        Thread.sleep(REST.multipliedBy(2));
        long pid = operator.process()
                .orElseThrow(() -> operator.blame("has ended"))
                .pid();
        Sample before = Sample.of(pid);
        Thread.sleep(REST);
        Sample after = Sample.of(pid);
        return new Life(
                Timings.tenths(after.peakRssMb()),
                Timings.tenths(after.rssMb()),
                Timings.tenths(100 * (after.cpuSeconds() - before.cpuSeconds()) / REST.toSeconds()));
    }

    private static void create(KubernetesClient client, String name) {
        client.raw("/apis/berth.dev/v1/namespaces/default/gpuworkloads", "POST", """
                {"apiVersion": "berth.dev/v1", "kind": "GpuWorkload", "metadata": {"name": "%s"},
                 "spec": {"vram": "4Gi", "template": {"spec": {"containers": [
                   {"name": "main", "image": "example.invalid/idle", "env": [{"name": "RUN", "value": "%1$s"}],
                    "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}]}}}}
                """.formatted(name));
    }
}
