package dev.berth.sandbox.bench;

import dev.berth.sandbox.SandboxException;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "handover",
        description = "Time preemptions from the victim's end to the preemptor's binding, in a sandbox of its own.")
public final class HandoverCommand implements Callable<Integer> {
    private static final int WARM_UP = 3;
    private static final int MOST_SAMPLES = 1000;

    @Option(names = "--samples", paramLabel = "N", description = "Preemptions to time (default: ${DEFAULT-VALUE}).")
    int samples = 40;

    @Mixin
    ResultOption output;

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxException.requireRange("--samples", samples, MOST_SAMPLES);
        List<Double> millis = new ArrayList<>();
        try (TemporarySandbox sandbox = new TemporarySandbox("--gpus=1");
                BindingWatch bindings = BindingWatch.watch(sandbox.dir())) {
            for (int turn = 0; turn < WARM_UP + samples; turn++) {
                millis.add(handOver(sandbox, bindings, turn));
            }
        }
        output.print(Timings.of(millis.subList(WARM_UP, millis.size())));
        return 0;
    }

    /** The victim exits as soon as it is signalled, so the signal's time is a little before its memory is freed. */
    private static double handOver(TemporarySandbox sandbox, BindingWatch bindings, int turn)
            throws InterruptedException {
        KubernetesClient client = sandbox.client();
        PodLog victim = new PodLog(sandbox.dir(), "victim-" + turn);
        client.resource(victim(victim.pod())).create();
        victim.await(Pattern.compile("step 20\\b"));
        String newcomer = "newcomer-" + turn;
        client.resource(newcomer(newcomer)).create();
        long bound = bindings.nanos(newcomer);
        long signalled = Long.parseLong(
                victim.await(Pattern.compile("signalled at (\\d+)\n")).group(1));
        client.pods().withName(newcomer).delete();
        return (bound - signalled) / 1e6;
    }

    /** It names no signal, so that its deletion does not wait for a checkpoint. */
    private static String newcomer(String name) {
        return """
        apiVersion: v1
        kind: Pod
        metadata:
          name: %s
          annotations: {berth.dev/vram: 10Gi, berth.dev/priority: "10"}
        spec:
          restartPolicy: Never
          containers: [{name: main, image: example.invalid/job, command: [berth-sim, --vram, 10Gi]}]
        """.formatted(name);
    }

    private static String victim(String name) {
        return """
        apiVersion: v1
        kind: Pod
        metadata:
          name: %s
          annotations: {berth.dev/vram: 10Gi, berth.dev/priority: "1", berth.dev/preemptible: "true", berth.dev/checkpoint-signal: SIGUSR1}
        spec:
          restartPolicy: Never
          volumes: [{name: ckpt, emptyDir: {}}]
          containers:
            - name: main
              image: example.invalid/job
              volumeMounts: [{name: ckpt, mountPath: /ckpt}]
              command: [berth-sim, --vram, 10Gi, --step-ms, "50", --state, /ckpt/step, --exit-on-checkpoint, --trace]
        """.formatted(name);
    }
}
