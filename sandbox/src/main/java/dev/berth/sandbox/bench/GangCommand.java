package dev.berth.sandbox.bench;

import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.fairshare.TraceJob;
import dev.berth.sandbox.fairshare.WholeGpuCluster;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "gang",
        description = "Time a gang with one pod for each node, and the reclaim of one GPU, in a sandbox of its own.")
public final class GangCommand implements Callable<Integer> {
    private static final int MOST_NODES = 2000;
    private static final int RECLAIMS = 10;
    private static final int HALF_NODE = WholeGpuCluster.GPUS_PER_NODE / 2;
    private static final Duration SETTLE = Duration.ofSeconds(15);

    /**
     * The figures.
     *
     * @param decidedMillis the scheduler's one cycle, on an empty cluster and in a JVM that has not run it before
     * @param boundSeconds from the creation of the gang's first pod to the binding of its last
     * @param reclaim from a pod's creation to its binding, on a full cluster
     */
    record Result(int nodes, long decidedMillis, double boundSeconds, Timings reclaim) {}

    @Option(
            names = "--nodes",
            paramLabel = "N",
            description = "Nodes of 8 T4s, and pods in the gang (default: ${DEFAULT-VALUE}).")
    int nodes = 500;

    @Mixin
    ResultOption output;

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxException.requireRange("--nodes", nodes, MOST_NODES);
        long decidedMillis = decide();
        try (TemporarySandbox sandbox = new TemporarySandbox("--light", "--nodes=" + nodes, "--gpus=8");
                BindingWatch bindings = BindingWatch.watch(sandbox.dir());
                ApiConnection connection = ApiConnection.open(sandbox.dir())) {
            connection.send("POST", "/api/v1/namespaces", "{\"metadata\": {\"name\": \"borrower\"}}");
            connection.send(
                    "POST", "/apis/berth.dev/v1/gpuqueues", """
                    {"apiVersion": "berth.dev/v1", "kind": "GpuQueue", "metadata": {"name": "owner"},
                     "spec": {"namespaces": ["default"], "guarantee": %d}}
                    """.formatted(nodes * WholeGpuCluster.GPUS_PER_NODE));
            Thread.sleep(SETTLE);

            String gang = ", \"berth.dev/gang\": \"train\", \"berth.dev/gang-size\": \"" + nodes + "\"";
            long start = System.nanoTime();
            PodCreator.inParallel(
                    sandbox.dir(), nodes, (client, i) -> create(client, "default", "rank-" + i, HALF_NODE, gang));
            long bound = IntStream.range(0, nodes)
                    .mapToLong(i -> bindings.nanos("rank-" + i))
                    .max()
                    .orElseThrow();
            System.err.println("[bench] the gang is bound");

            PodCreator.inParallel(
                    sandbox.dir(), nodes, (client, i) -> create(client, "borrower", "sweep-" + i, HALF_NODE, ""));
            while (!connection
                    .send("GET", "/api/v1/namespaces/borrower/pods?limit=1&fieldSelector=status.phase%3DPending", "")
                    .contains("\"items\":[]")) {
                Thread.sleep(SETTLE.dividedBy(5));
            }
            Thread.sleep(SETTLE.multipliedBy(2));
            output.print(new Result(
                    nodes, decidedMillis, Timings.tenths((bound - start) / 1e9), reclaim(connection, bindings)));
        }
        return 0;
    }

    private long decide() {
        WholeGpuCluster cluster = new WholeGpuCluster(nodes, List.of(), Duration.ofSeconds(30));
        cluster.submit(new TraceJob("gang", QueueConfig.IMPLICIT, nodes * WholeGpuCluster.GPUS_PER_NODE, 0, 1));
        long start = System.nanoTime();
        if (cluster.schedule(Instant.EPOCH).started().isEmpty()) {
            throw new SandboxException("the gang was not placed");
        }
        return Duration.ofNanos(System.nanoTime() - start).toMillis();
    }

    /** Each victim frees more than one GPU, so the rest is filled before the next sample. */
    private Timings reclaim(ApiConnection connection, BindingWatch bindings) throws InterruptedException {
        List<Double> millis = new ArrayList<>();
        for (int i = 0; i < Math.min(RECLAIMS, nodes); i++) {
            long start = System.nanoTime();
            create(connection, "default", "claim-" + i, 1, "");
            millis.add((bindings.nanos("claim-" + i) - start) / 1e6);
            create(connection, "default", "filler-" + i, HALF_NODE - 1, "");
            bindings.nanos("filler-" + i);
            Thread.sleep(Duration.ofSeconds(1));
        }
        return Timings.of(millis);
    }

    private static void create(
            ApiConnection connection, String namespace, String name, int gpus, String moreAnnotations) {
        connection.send(
                "POST", "/api/v1/namespaces/" + namespace + "/pods", """
                {"metadata": {"name": "%s", "annotations": {"berth.dev/gpus": "%d", "berth.dev/preemptible": "true"%s}},
                 "spec": {"containers": [{"name": "main", "image": "example.invalid/idle"}]}}
                """.formatted(name, gpus, moreAnnotations));
    }
}
