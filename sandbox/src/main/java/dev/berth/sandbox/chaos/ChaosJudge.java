package dev.berth.sandbox.chaos;

import static java.util.Objects.requireNonNull;

import dev.berth.api.GpuWorkload;
import dev.berth.sandbox.hardware.SimulatedGpu;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Decides from the GPUs and the jobs' own records whether Berth kept its promises. A status is only a claim to check. */
final class ChaosJudge {
    /** The operator may be away between the patches that ungate a gang's pods. */
    private static final Duration BETWEEN_RANKS = Duration.ofSeconds(30);

    private final Evidence evidence;
    private final Map<String, Task> tasks;
    private final Map<String, List<ProcessRecord>> runs;
    private final Set<Long> foreignPids;

    ChaosJudge(Evidence evidence) {
        this.evidence = evidence;
        tasks = evidence.tasks().stream().collect(Collectors.toMap(Task::name, task -> task));
        runs = evidence.runs().stream().collect(Collectors.groupingBy(ProcessRecord::name));
        foreignPids = foreign().map(ProcessRecord::pid).collect(Collectors.toSet());
    }

    List<Violation> violations() {
        return Stream.of(
                        as(Violation.Kind.Overbooked, evidence.before().stream().flatMap(this::overbooked)),
                        as(Violation.Kind.FailedAllocation, granted().flatMap(this::crowdedOut)),
                        as(Violation.Kind.LostCheckpoint, granted().flatMap(this::lostCheckpoint)),
                        as(Violation.Kind.RanTwice, evidence.tasks().stream().flatMap(this::ranTwice)),
                        as(Violation.Kind.FalseCompletion, completions().flatMap(CompletionChecks::falseCompletion)),
                        as(Violation.Kind.RepeatedWork, completions().flatMap(CompletionChecks::repeatedWork)),
                        as(Violation.Kind.HalfStartedGang, granted().flatMap(this::ranWithoutPeer)),
                        as(Violation.Kind.Unfinished, unfinished().stream().map(this::howFar)),
                        as(
                                Violation.Kind.UnaskedSignal,
                                evidence.runs().stream().flatMap(this::unaskedSignals)),
                        as(Violation.Kind.LeftOver, leftOver()))
                .flatMap(found -> found)
                .toList();
    }

    /** The tasks that still owe steps, or whose GpuWorkload or Job does not yet say that they are complete. */
    List<Task> unfinished() {
        return evidence.tasks().stream()
                .filter(task -> fits(task) && !done(task) && !excused(task))
                .toList();
    }

    boolean finished(Task task) {
        return runsOf(task.name()).anyMatch(run -> run.lastStep() >= task.steps());
    }

    private boolean done(Task task) {
        return finished(task)
                && (task.kind() == Task.Kind.Pod
                        || evidence.history().completedNs().containsKey(task.name()));
    }

    private Stream<CompletionChecks> completions() {
        return evidence.tasks().stream()
                .map(task -> new CompletionChecks(task, runsOf(task.name()).toList(), evidence.history()));
    }

    /** Nothing creates a bare pod again, and only a Job tries again after a failure that is not Berth's doing. */
    boolean excused(Task task) {
        boolean struck = runsOf(task.name())
                .max(Comparator.comparingLong(ProcessRecord::startNs))
                .filter(last -> last.has("no-gpu") || last.all("no-memory").anyMatch(this::wouldFitButForUnmanageds))
                .isPresent();
        return !done(task)
                && switch (task.kind()) {
                    case Job -> false;
                    case GpuWorkload -> struck;
                    case Pod ->
                        struck
                                || forceDeleted(task.name())
                                || evidence.history().evicted().contains(task.name());
                };
    }

    private boolean forceDeleted(String task) {
        return evidence.history().forceDeleted().contains(task);
    }

    private boolean fits(Task task) {
        return evidence.before().stream()
                .filter(gpu -> task.vramMiB().orElse(0) <= usableMiB(gpu))
                .collect(Collectors.groupingBy(SimulatedGpu::node, Collectors.counting()))
                .values()
                .stream()
                .anyMatch(gpus -> gpus >= task.gpus());
    }

    private String howFar(Task task) {
        return "%s reached step %s of %s in %s runs%s"
                .formatted(
                        task.name(),
                        runsOf(task.name())
                                .mapToLong(ProcessRecord::lastStep)
                                .max()
                                .orElse(0),
                        task.steps(),
                        runsOf(task.name()).count(),
                        finished(task) ? ", but was not reported complete" : "");
    }

    /** The sum rises only when a run starts or is thawed. The worst moment stands for all. */
    private Stream<String> overbooked(SimulatedGpu gpu) {
        List<ProcessRecord> here =
                granted().filter(run -> run.grantMiB(gpu.uuid()) > 0).toList();
        return here.stream()
                .flatMap(ProcessRecord::arrivalsNs)
                .map(ns -> here.stream().filter(run -> run.holdsGrantAt(ns)).toList())
                .max(Comparator.comparingLong(together -> grantedMiB(together, gpu)))
                .filter(together -> grantedMiB(together, gpu) > usableMiB(gpu))
                .map(together -> "%s has %s MiB, and %s were granted at once: %s"
                        .formatted(
                                name(gpu),
                                usableMiB(gpu),
                                grantedMiB(together, gpu),
                                together.stream()
                                        .map(run -> run.pod() + " " + run.grantMiB(gpu.uuid()))
                                        .collect(Collectors.joining(", "))))
                .stream();
    }

    private static long grantedMiB(List<ProcessRecord> together, SimulatedGpu gpu) {
        return together.stream().mapToLong(run -> run.grantMiB(gpu.uuid())).sum();
    }

    private Stream<String> crowdedOut(ProcessRecord run) {
        return run.all("no-memory")
                .filter(line -> !wouldFitButForUnmanageds(line))
                .map(line -> "%s could not allocate %s MiB on %s, where other grants held %s"
                        .formatted(run.pod(), line.number(1), name(gpuOf(line)), heldByGrantsMiB(line)));
    }

    /** The line is {@code no-memory UUID MIB PID=MIB...}. */
    private boolean wouldFitButForUnmanageds(ProcessRecord.Line line) {
        return line.number(1) + heldByGrantsMiB(line) <= usableMiB(gpuOf(line));
    }

    private long heldByGrantsMiB(ProcessRecord.Line line) {
        return line.fields().stream()
                .skip(2)
                .map(holder -> holder.split("=", 2))
                .filter(holder -> !foreignPids.contains(Long.parseLong(holder[0])))
                .mapToLong(holder -> Long.parseLong(holder[1]))
                .sum();
    }

    private SimulatedGpu gpuOf(ProcessRecord.Line line) {
        return gpu(evidence.before(), line.fields().getFirst());
    }

    /** A forced deletion sends the signal too, but a Job need not wait for that checkpoint before its next pod starts. */
    private Stream<String> lostCheckpoint(ProcessRecord run) {
        return runsOf(run.name())
                .filter(other -> other.startNs() < run.startNs())
                .flatMap(earlier -> earlier.all("checkpoint"))
                .filter(line -> line.atNs() < run.startNs() || !forceDeleted(run.name()))
                .map(line -> line.number(0))
                .max(Comparator.naturalOrder())
                .filter(saved -> saved > run.firstStep())
                .map(saved -> "%s began at step %s, though an earlier run acknowledged step %s"
                        .formatted(run.pod(), run.firstStep(), saved))
                .stream();
    }

    /** A rank whose pod a fault has removed may come late, and one that has finished need not come at all. */
    private Stream<String> ranWithoutPeer(ProcessRecord run) {
        Optional<String> gang = requireNonNull(tasks.get(run.name())).gang();
        long latestNs = run.startNs() + BETWEEN_RANKS.toNanos();
        return evidence.tasks().stream()
                .filter(peer -> gang.isPresent() && peer.gang().equals(gang))
                .filter(peer -> !forceDeleted(peer.name())
                        && !evidence.history().evicted().contains(peer.name()))
                .filter(peer -> runsOf(peer.name()).anyMatch(other -> other.startNs() > latestNs))
                .filter(peer -> runsOf(peer.name())
                        .noneMatch(other -> other.startNs() <= latestNs
                                && other.lastNs() >= run.startNs() - BETWEEN_RANKS.toNanos()))
                .map(peer -> "%s started without %s".formatted(run.pod(), peer.name()));
    }

    private Stream<String> ranTwice(Task task) {
        return runsOf(task.name())
                .filter(_ -> task.kind() == Task.Kind.GpuWorkload)
                .flatMap(later -> runsOf(task.name())
                        .filter(earlier -> !earlier.equals(later) && earlier.livesAt(later.startNs()))
                        .map(earlier -> "%s ran on for %s ms after %s had started"
                                .formatted(
                                        earlier.pod(),
                                        Duration.ofNanos(earlier.lastNs() - later.startNs())
                                                .toMillis(),
                                        later.pod())));
    }

    /** Foreign processes are left to end by themselves, so one with no last line got SIGKILL. */
    private Stream<String> unaskedSignals(ProcessRecord run) {
        Task task = tasks.get(run.name());
        return Stream.concat(
                run.all("signal")
                        .filter(line -> task == null || !askedFor(task, line))
                        .map(line -> "%s (PID %s) got signal %s from PID %s"
                                .formatted(run.name(), run.pid(), line.number(0), line.number(1))),
                task == null && !run.has("exit") ? Stream.of(run.name() + " was killed") : Stream.empty());
    }

    private boolean askedFor(Task task, ProcessRecord.Line signal) {
        return signal.number(0) == ProcessRecord.SIGUSR1
                ? task.manner().namesSignal && task.manner().catchesSignal
                : signal.number(0) == ProcessRecord.SIGTERM && signal.number(1) == evidence.kubeletPid();
    }

    private Stream<String> leftOver() {
        return Stream.of(
                        evidence.grants().stream().map(grant -> "a grant for " + grant),
                        evidence.gates().stream().map(pod -> "the gate of " + pod),
                        evidence.after().stream().flatMap(this::notAsFound))
                .flatMap(found -> found);
    }

    private Stream<String> notAsFound(SimulatedGpu gpu) {
        String found = settings(gpu(evidence.before(), gpu.uuid()));
        return Stream.of(settings(gpu))
                .filter(left -> !left.equals(found))
                .map(left -> "%s has %s, and had %s".formatted(name(gpu), left, found));
    }

    private static String settings(SimulatedGpu gpu) {
        return "a ceiling of %s MHz, a limit of %s W and %s MiB in use"
                .formatted(gpu.clockCeilingMHz(), gpu.powerLimitW(), gpu.usedMiB());
    }

    private Stream<ProcessRecord> runsOf(String name) {
        return runs.getOrDefault(name, List.of()).stream();
    }

    private Stream<ProcessRecord> granted() {
        return evidence.runs().stream().filter(run -> tasks.containsKey(run.name()));
    }

    private Stream<ProcessRecord> foreign() {
        return evidence.runs().stream().filter(run -> !tasks.containsKey(run.name()));
    }

    private static SimulatedGpu gpu(List<SimulatedGpu> gpus, String uuid) {
        return gpus.stream().filter(gpu -> gpu.uuid().equals(uuid)).findFirst().orElseThrow();
    }

    private static long usableMiB(SimulatedGpu gpu) {
        return gpu.totalMiB() - gpu.reservedMiB();
    }

    private static String name(SimulatedGpu gpu) {
        return "GPU " + gpu.index() + " of " + gpu.node();
    }

    private static Stream<Violation> as(Violation.Kind kind, Stream<String> facts) {
        return facts.map(fact -> new Violation(kind, fact));
    }
}
