package dev.berth.sandbox.bench;

import dev.berth.api.GpuNode;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GrantAnswer;
import dev.berth.request.Durations;
import dev.berth.sandbox.SandboxException;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "freeze",
        description = "Time freezes and thaws, in a sandbox of its own. The simulated driver takes almost no time.")
public final class FreezeCommand implements Callable<Integer> {
    private static final int WARM_UP = 3;
    private static final int MOST_SAMPLES = 1000;
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final Duration PAUSE = Duration.ofMillis(500);

    private static final String WORKLOAD = """
            apiVersion: berth.dev/v1
            kind: GpuWorkload
            metadata: {name: job}
            spec:
              vram: 10Gi
              onPreempt: Freeze
              template:
                spec:
                  containers: [{name: main, image: example.invalid/job, command: [berth-sim, --vram, 10Gi]}]
            """;

    /** Each runs from the request that changes {@code spec.suspend} until a watch shows the result in the GpuNode. */
    record Result(Timings freeze, Timings thaw) {}

    private record Sighting(GpuNode node, long nanos) {}

    @Option(names = "--samples", paramLabel = "N", description = "Freezes to time (default: ${DEFAULT-VALUE}).")
    int samples = 40;

    @Mixin
    ResultOption output;

    private final BlockingQueue<Sighting> sightings = new LinkedBlockingQueue<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxException.requireRange("--samples", samples, MOST_SAMPLES);
        List<Double> freezes = new ArrayList<>();
        List<Double> thaws = new ArrayList<>();
        try (TemporarySandbox sandbox = new TemporarySandbox("--gpus=1");
                SharedIndexInformer<GpuNode> _ =
                        sandbox.client().resources(GpuNode.class).inform(new Recorder())) {
            sandbox.client().resource(WORKLOAD).create();
            await(answer -> answer.gpus().getFirst().usedMiB() > 0);
            for (int turn = 0; turn < WARM_UP + samples; turn++) {
                freezes.add(time(sandbox.client(), true, GrantAnswer::frozen));
                thaws.add(time(sandbox.client(), false, answer -> answer.freeze() == null));
            }
        }
        output.print(new Result(
                Timings.of(freezes.subList(WARM_UP, freezes.size())),
                Timings.of(thaws.subList(WARM_UP, thaws.size()))));
        return 0;
    }

    private double time(KubernetesClient client, boolean suspend, Predicate<GrantAnswer> done)
            throws InterruptedException {
        Thread.sleep(PAUSE);
        sightings.clear();
        long start = System.nanoTime();
        client.resources(GpuWorkload.class)
                .withName("job")
                .patch(PatchContext.of(PatchType.JSON_MERGE), "{\"spec\": {\"suspend\": " + suspend + "}}");
        return (await(done) - start) / 1e6;
    }

    private long await(Predicate<GrantAnswer> wanted) throws InterruptedException {
        for (long end = System.nanoTime() + TIMEOUT.toNanos(); ; ) {
            Sighting seen = sightings.poll(end - System.nanoTime(), TimeUnit.NANOSECONDS);
            if (seen == null) {
                throw new SandboxException(
                        "the pod was not started, frozen or thawed within " + Durations.format(TIMEOUT));
            }
            if (seen.node.getStatus().grants().stream().anyMatch(wanted)) {
                return seen.nanos;
            }
        }
    }

    private final class Recorder implements ResourceEventHandler<GpuNode> {
        @Override
        public void onAdd(GpuNode node) {}

        @Override
        public void onUpdate(GpuNode before, GpuNode node) {
            sightings.add(new Sighting(node, System.nanoTime()));
        }

        @Override
        public void onDelete(GpuNode node, boolean finalStateUnknown) {}
    }
}
