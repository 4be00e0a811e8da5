package dev.berth.sandbox.chaos;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.bench.TemporarySandbox;
import dev.berth.sandbox.hardware.SimulatedGpu;
import dev.berth.sandbox.home.Disk;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "chaos",
        description = "Run random work under faults in a sandbox of its own, and check that nothing is lost.")
public final class ChaosCommand implements Callable<Integer> {
    private static final int MOST_SECONDS = 3600;
    private static final int MOST_NODES = 16;
    private static final Map<String, String> OBJECTS = Map.of(
            "pods", "/api/v1/pods",
            "jobs", "/apis/batch/v1/jobs",
            "events", "/api/v1/events",
            "gpunodes", "/apis/berth.dev/v1/gpunodes",
            "gpuworkloads", "/apis/berth.dev/v1/gpuworkloads");

    @Option(
            names = "--seed",
            paramLabel = "N",
            description = "Chooses the work and the faults (default: ${DEFAULT-VALUE}).")
    long seed = 1;

    @Option(
            names = "--seconds",
            paramLabel = "S",
            description = "How long work and faults keep coming (default: ${DEFAULT-VALUE}).")
    int seconds = 60;

    @Option(
            names = "--nodes",
            paramLabel = "N",
            description = "How many nodes, of two T4s each (default: ${DEFAULT-VALUE}).")
    int nodes = 3;

    @Option(names = "--keep", description = "Keep the evidence of a run that passes, too.")
    boolean keep;

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxException.requireRange("--seconds", seconds, MOST_SECONDS);
        SandboxException.requireRange("--nodes", nodes, MOST_NODES);
        try (TemporarySandbox sandbox = new TemporarySandbox(
                "--nodes=" + nodes, "--gpus=" + TaskMix.GPUS_PER_NODE, "--operator-arg=" + OperatorFaults.LEASE_FLAG)) {
            EvidenceFolder papers = new EvidenceFolder(sandbox.dir());
            FaultLog diary = new FaultLog(papers);
            boolean passed = false;
            try {
                RetryingClient api = new RetryingClient(sandbox.dir(), sandbox.client());
                passed = report(new ChaosRun(api, papers, diary, seed, Duration.ofSeconds(seconds)).run(), diary);
                return passed ? 0 : 1;
            } finally {
                if (keep || !passed) {
                    sandbox.keep();
                    System.out.println("The evidence is in " + sandbox.dir().logs());
                    saveObjects(sandbox.client(), papers);
                }
            }
        }
    }

    private boolean report(Evidence evidence, FaultLog diary) {
        ChaosJudge judge = new ChaosJudge(evidence);
        System.out.printf(
                "Work: %s tasks, %s finished, %s excused; %s runs, %s checkpoints, %s clock changes%n",
                evidence.tasks().size(),
                evidence.tasks().stream().filter(judge::finished).count(),
                evidence.tasks().stream().filter(judge::excused).count(),
                evidence.runs().size(),
                evidence.runs().stream().flatMap(run -> run.all("checkpoint")).count(),
                evidence.after().stream().mapToLong(SimulatedGpu::clockChanges).sum());
        System.out.println(diary.counts().entrySet().stream()
                .map(count -> count.getKey() + " " + count.getValue())
                .collect(Collectors.joining(", ", "Faults: ", "")));
        List<Violation> violations = judge.violations();
        violations.forEach(found -> System.out.println(found.kind() + ": " + found.facts()));
        System.out.println("Seed " + seed + (violations.isEmpty() ? " passed." : " FAILED."));
        return violations.isEmpty();
    }

    private static void saveObjects(KubernetesClient client, EvidenceFolder papers) {
        try {
            OBJECTS.forEach((name, path) ->
                    Disk.write(papers.folder().resolve(name + ".json"), String.valueOf(client.raw(path))));
        } catch (KubernetesClientException e) {
            System.out.println("The API server's objects are not among it: " + e.getMessage());
        }
    }
}
