package dev.berth.sandbox.bench;

import dev.berth.sandbox.home.SandboxDir;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * Jobs that each climb past 95% of a T4, and that say themselves when they did and when the signal came. Their grace is
 * so short that the look-ahead does not signal them before the threshold. The operator's checkpoint request must be
 * stored before the signal, so the delay includes whatever of that the agent has not arranged in advance.
 */
record GrowingJobs(KubernetesClient client, SandboxDir dir) {
    /** 14,336 MiB is the first step past 95% of the 14,972 that are usable. */
    private static final Pattern TRACE =
            Pattern.compile("holds 14336 MiB at (\\d+)\n.*signalled at (\\d+)\n", Pattern.DOTALL);

    private static final String SLOW_POLL = """
        apiVersion: berth.dev/v1
        kind: PowerPolicy
        metadata: {name: bench}
        spec: {pollInterval: 2s}
        """;

    List<Double> delaysMs(int jobs) throws InterruptedException {
        client.resource(SLOW_POLL).create();
        for (int job = 0; job < jobs; job++) {
            client.resource(pod(job)).create();
        }
        List<Double> delays = new ArrayList<>();
        for (int job = 0; job < jobs; job++) {
            delays.add(delayMs("climber-" + job));
        }
        return delays;
    }

    private static String pod(int job) {
        return """
        apiVersion: v1
        kind: Pod
        metadata:
          name: climber-%s
          annotations: {berth.dev/gpus: "1", berth.dev/checkpoint-signal: SIGUSR1, berth.dev/checkpoint-grace: 1s}
        spec:
          restartPolicy: Never
          volumes: [{name: ckpt, emptyDir: {}}]
          containers:
            - name: main
              image: example.invalid/climber
              volumeMounts: [{name: ckpt, mountPath: /ckpt}]
              command: [berth-sim, --vram, 12800Mi, --grow, 256Mi, --step-ms, "1000", --state, /ckpt/step, --exit-on-checkpoint, --trace]
        """.formatted(job);
    }

    private double delayMs(String pod) throws InterruptedException {
        MatchResult trace = new PodLog(dir, pod).await(TRACE);
        return (Long.parseLong(trace.group(2)) - Long.parseLong(trace.group(1))) / 1e6;
    }
}
