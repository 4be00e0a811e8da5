package dev.berth.sandbox.chaos;

import dev.berth.api.GpuWorkload;
import dev.berth.sandbox.hardware.SimulatedGpu;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Decides from the GPUs and the jobs' own records whether Berth kept its promises. A status is only a claim to check. */
final class Judge {
    private final Evidence evidence;
    private final Map<String, Task> tasks;
    private final Map<String, List<Run>> runs;
    private final Set<Long> foreignPids;

    Judge(Evidence evidence) {
        this.evidence = evidence;
        tasks = evidence.tasks().stream().collect(Collectors.toMap(Task::name, task -> task));
        runs = evidence.runs().stream().collect(Collectors.groupingBy(Run::name));
        foreignPids = foreign().map(Run::pid).collect(Collectors.toSet());
    }

    List<Violation> violations() {
        return Stream.of(
                        as(Violation.Kind.Overbooked, evidence.before().stream().flatMap(this::overbooked)),
                        as(Violation.Kind.FailedAllocation, granted().flatMap(this::crowdedOut)),
                        as(Violation.Kind.LostCheckpoint, granted().flatMap(this::lostCheckpoint)),
                        as(Violation.Kind.RanTwice, evidence.tasks().stream().flatMap(this::ranTwice)),
                        as(Violation.Kind.FalseCompletion, completions().flatMap(CompletionChecks::falseCompletion)),
                        as(Violation.Kind.RepeatedWork, completions().flatMap(CompletionChecks::repeatedWork)),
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
                .max(Comparator.comparingLong(Run::startNs))
                .filter(last -> last.has("no-gpu") || last.all("no-memory").anyMatch(this::wouldFitButForStrangers))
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
                .filter(card -> task.vramMiB().orElse(0) <= usableMiB(card))
                .collect(Collectors.groupingBy(SimulatedGpu::node, Collectors.counting()))
                .values()
                .stream()
                .anyMatch(cards -> cards >= task.gpus());
    }

    private String howFar(Task task) {
        return "%s reached step %s of %s in %s runs%s"
                .formatted(
                        task.name(),
                        runsOf(task.name()).mapToLong(Run::lastStep).max().orElse(0),
                        task.steps(),
                        runsOf(task.name()).count(),
                        finished(task) ? ", but was not reported complete" : "");
    }

    /** The sum rises only when a run starts. The worst moment stands for all. */
    private Stream<String> overbooked(SimulatedGpu card) {
        List<Run> here = granted().filter(run -> run.grantMiB(card.uuid()) > 0).toList();
        return here.stream()
                .map(newcomer -> here.stream()
                        .filter(run -> run.livesAt(newcomer.startNs()))
                        .toList())
                .max(Comparator.comparingLong(together -> grantedMiB(together, card)))
                .filter(together -> grantedMiB(together, card) > usableMiB(card))
                .map(together -> "%s has %s MiB, and %s were granted at once: %s"
                        .formatted(
                                name(card),
                                usableMiB(card),
                                grantedMiB(together, card),
                                together.stream()
                                        .map(run -> run.pod() + " " + run.grantMiB(card.uuid()))
                                        .collect(Collectors.joining(", "))))
                .stream();
    }

    private static long grantedMiB(List<Run> together, SimulatedGpu card) {
        return together.stream().mapToLong(run -> run.grantMiB(card.uuid())).sum();
    }

    private Stream<String> crowdedOut(Run run) {
        return run.all("no-memory")
                .filter(line -> !wouldFitButForStrangers(line))
                .map(line -> "%s could not allocate %s MiB on %s, where other grants held %s"
                        .formatted(run.pod(), line.number(1), name(cardOf(line)), heldByGrantsMiB(line)));
    }

    /** The line is {@code no-memory UUID MIB PID=MIB...}. */
    private boolean wouldFitButForStrangers(Run.Line line) {
        return line.number(1) + heldByGrantsMiB(line) <= usableMiB(cardOf(line));
    }

    private long heldByGrantsMiB(Run.Line line) {
        return line.fields().stream()
                .skip(2)
                .map(holder -> holder.split("=", 2))
                .filter(holder -> !foreignPids.contains(Long.parseLong(holder[0])))
                .mapToLong(holder -> Long.parseLong(holder[1]))
                .sum();
    }

    private SimulatedGpu cardOf(Run.Line line) {
        return card(evidence.before(), line.fields().getFirst());
    }

    /** A forced deletion sends the signal too, but a Job need not wait for that checkpoint before its next pod starts. */
    private Stream<String> lostCheckpoint(Run run) {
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
    private Stream<String> unaskedSignals(Run run) {
        Task task = tasks.get(run.name());
        return Stream.concat(
                run.all("signal")
                        .filter(line -> task == null || !askedFor(task, line))
                        .map(line -> "%s (PID %s) got signal %s from PID %s"
                                .formatted(run.name(), run.pid(), line.number(0), line.number(1))),
                task == null && !run.has("exit") ? Stream.of(run.name() + " was killed") : Stream.empty());
    }

    private boolean askedFor(Task task, Run.Line signal) {
        return signal.number(0) == Run.SIGUSR1
                ? task.manner().namesSignal && task.manner().catchesSignal
                : signal.number(0) == Run.SIGTERM && signal.number(1) == evidence.kubeletPid();
    }

    private Stream<String> leftOver() {
        return Stream.of(
                        evidence.grants().stream().map(grant -> "a grant for " + grant),
                        evidence.gates().stream().map(pod -> "the gate of " + pod),
                        evidence.after().stream().flatMap(this::notAsFound))
                .flatMap(found -> found);
    }

    private Stream<String> notAsFound(SimulatedGpu card) {
        String found = settings(card(evidence.before(), card.uuid()));
        return Stream.of(settings(card))
                .filter(left -> !left.equals(found))
                .map(left -> "%s has %s, and had %s".formatted(name(card), left, found));
    }

    private static String settings(SimulatedGpu card) {
        return "a ceiling of %s MHz, a limit of %s W and %s MiB in use"
                .formatted(card.clockCeilingMHz(), card.powerLimitW(), card.usedMiB());
    }

    private Stream<Run> runsOf(String name) {
        return runs.getOrDefault(name, List.of()).stream();
    }

    private Stream<Run> granted() {
        return evidence.runs().stream().filter(run -> tasks.containsKey(run.name()));
    }

    private Stream<Run> foreign() {
        return evidence.runs().stream().filter(run -> !tasks.containsKey(run.name()));
    }

    private static SimulatedGpu card(List<SimulatedGpu> cards, String uuid) {
        return cards.stream()
                .filter(card -> card.uuid().equals(uuid))
                .findFirst()
                .orElseThrow();
    }

    private static long usableMiB(SimulatedGpu card) {
        return card.totalMiB() - card.reservedMiB();
    }

    private static String name(SimulatedGpu card) {
        return "GPU " + card.index() + " of " + card.node();
    }

    private static Stream<Violation> as(Violation.Kind kind, Stream<String> facts) {
        return facts.map(fact -> new Violation(kind, fact));
    }
}
