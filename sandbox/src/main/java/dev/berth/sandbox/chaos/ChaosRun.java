package dev.berth.sandbox.chaos;

import dev.berth.api.GpuWorkload;
import dev.berth.api.Names;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.hardware.Simctl;
import dev.berth.sandbox.hardware.SimulatedGpu;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.process.Daemon;
import dev.berth.sandbox.process.Polling;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One run: work and faults side by side, then calm until the work is done and the cluster has tidied up. */
final class ChaosRun {
    /** Longer than a Job's back-off after three failures, and than anything that Berth waits for. */
    private static final Duration WITHOUT_PROGRESS = Duration.ofSeconds(130);

    private static final Duration TO_TIDY = Duration.ofSeconds(60);

    private final RetryingClient api;
    private final EvidenceFolder papers;
    private final FaultLog diary;
    private final HistoryRecorder recorder = new HistoryRecorder();
    private final Random random;
    private final Duration length;
    private final List<Task> tasks;
    private final List<SimulatedGpu> before;

    ChaosRun(RetryingClient api, EvidenceFolder papers, FaultLog diary, long seed, Duration length) {
        this.api = api;
        this.papers = papers;
        this.diary = diary;
        this.length = length;
        // Random's first draws are alike for seeds that are near each other.
        random = new Random(new SplittableRandom(seed).nextLong());
        tasks = TaskMix.draw(random, api.dir().shape().nodes(), length);
        before = gpus();
    }

    Evidence run() throws IOException, InterruptedException {
        Disk.write(
                papers.folder().resolve("tasks.txt"),
                tasks.stream().map(task -> task + "\n").collect(Collectors.joining()));
        api.dir().nodes().forEach(node -> Disk.write(node.slowKill(), ""));
        api.create("the policy", policy(random.nextBoolean() ? "Block" : "Subtract"));
        createOtherTeam();
        try (recorder;
                OperatorFaults operators = new OperatorFaults(api, diary, recorder)) {
            recorder.watch(api.client());
            operators.addSecond();
            List<FaultSequence> lanes = new ArrayList<>(new NodeFaults(api, papers, diary, recorder).lanes());
            lanes.addAll(new PodRemovals(api, diary, recorder).lanes());
            lanes.add(operators.lane());
            rage(lanes);
            diary.note("the faults are over");
            awaitWork();
            api.insist(
                    "a deletion",
                    () -> api.client()
                            .resources(GpuWorkload.class)
                            .inNamespace(tasks.getFirst().namespace())
                            .withName(TaskMix.TOO_BIG)
                            .delete());
            return awaitTidiness();
        }
    }

    /** Its guarantee of two GPUs holds any one task. The namespace default borrows, and loses what the other team claims. */
    private void createOtherTeam() {
        String name = TaskMix.OTHER_NAMESPACE;
        api.create("the namespace", "---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}".formatted(name));
        api.create("the queue", """
                apiVersion: berth.dev/v1
                kind: GpuQueue
                metadata: {name: %1$s}
                spec: {namespaces: [%1$s], guarantee: %2$d, minRuntime: 2s}
                """.formatted(name, TaskMix.GPUS_PER_NODE));
    }

    /** Lowers a GPU for any work, so that there is nearly always a clock to give back. */
    private static String policy(String unmanagedProcesses) {
        return """
        apiVersion: berth.dev/v1
        kind: PowerPolicy
        metadata: {name: chaos}
        spec:
          mode: Phase
          maxSlowdownPercent: 50
          unmanagedProcesses: %s
          profiles: {GpuCompute: {graphicsClockPercent: 85, powerLimitPercent: 90}}
        """.formatted(unmanagedProcesses);
    }

    private void rage(List<FaultSequence> lanes) throws InterruptedException {
        List<Callable<Object>> threads = new ArrayList<>();
        for (Task task : tasks) {
            threads.add(() -> {
                Thread.sleep(task.arrival());
                api.create(task.name(), new TaskManifest(task, papers).json());
                return task;
            });
        }
        for (FaultSequence lane : lanes) {
            Random own = new Random(random.nextLong());
            threads.add(() -> {
                lane.run(own, length);
                return lane;
            });
        }
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (Future<Object> thread : executor.invokeAll(threads)) {
                thread.get();
            }
        } catch (ExecutionException e) {
            throw new SandboxException(String.valueOf(e.getCause()), e);
        }
    }

    /** Once a promise is broken there is nothing to wait for, and work may be missing because of it. */
    private void awaitWork() {
        for (int left = unfinished(); left > 0 && !isLost(); left = unfinished()) {
            int earlier = left;
            if (!Polling.within(WITHOUT_PROGRESS, () -> unfinished() < earlier || isLost())) {
                return;
            }
        }
    }

    private int unfinished() {
        return judgeOfRecords().unfinished().size();
    }

    private boolean isLost() {
        return judgeOfRecords().violations().stream().anyMatch(found -> found.kind() != Violation.Kind.Unfinished);
    }

    private ChaosJudge judgeOfRecords() {
        return new ChaosJudge(evidence(before, List.of(), List.of()));
    }

    private Evidence awaitTidiness() {
        List<Evidence> looks = new ArrayList<>();
        Polling.within(unfinished() > 0 ? Duration.ZERO : TO_TIDY, () -> {
            looks.clear();
            looks.add(evidence(gpus(), grants(), gates()));
            return new ChaosJudge(looks.getFirst())
                    .violations().stream().noneMatch(found -> found.kind() == Violation.Kind.LeftOver);
        });
        return looks.getFirst();
    }

    private Evidence evidence(List<SimulatedGpu> after, List<String> grants, List<String> gates) {
        long kubelet = new Daemon(api.dir(), "kubelet").process().orElseThrow().pid();
        // The history comes first, so that the records already hold every step that led to a completion in it.
        ClusterHistory history = recorder.history();
        return new Evidence(tasks, papers.runs(), history, kubelet, before, after, grants, gates);
    }

    private List<SimulatedGpu> gpus() {
        return new Simctl(Install.current()).smi(api.dir().nodes());
    }

    private List<String> grants() {
        return api.gpuNodes().stream()
                .flatMap(node -> Stream.of(
                                node.getSpec().grants().stream()
                                        .map(grant -> grant.pod().name() + " in the spec"),
                                node.getStatus().grants().stream()
                                        .map(answer -> answer.pod().name() + " in the status"),
                                node.getSpec().nominations().stream()
                                        .map(nomination -> "the nominated workload " + nomination.workload()))
                        .flatMap(found -> found)
                        .map(grant -> grant + " of " + node.getMetadata().getName()))
                .toList();
    }

    /** A Job's pod that has ended in place of its predecessor keeps its gate, but waits for nothing. */
    private List<String> gates() {
        return api.pods().stream()
                .filter(pod -> "Pending".equals(pod.getStatus().getPhase()))
                .filter(pod -> pod.getSpec().getSchedulingGates().stream()
                        .anyMatch(gate -> gate.getName().equals(Names.SCHEDULING_GATE)))
                .map(pod -> pod.getMetadata().getName())
                .toList();
    }
}
