package dev.berth.agent.freeze;

import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.freeze.FreezeHost.Action;
import dev.berth.agent.freeze.FreezeHost.JournalEntry;
import dev.berth.agent.freeze.FreezeHost.Outcome;
import dev.berth.agent.freeze.FreezeHost.ProcessState;
import dev.berth.agent.host.HostProcesses;
import dev.berth.agent.host.ProcessId;
import dev.berth.api.DisruptionCause;
import dev.berth.api.FreezeReport;
import dev.berth.api.FreezeRequest;
import dev.berth.api.GrantAnswer;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes one pod from running to frozen and back. The journal says that its grant is released before the status does, and
 * that it is booked again only after the status has. An agent that finds an entry which is not released can therefore
 * always thaw it.
 */
final class PodFreezer {
    private static final Duration RELEASE_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration BASE_TIMEOUT = Duration.ofSeconds(20);
    /** This is a sixth of the slowest rate that NVIDIA has published. */
    private static final long SLOWEST_MIB_PER_SECOND = 500;

    private static final int ATTEMPTS_BEFORE_STUCK = 3;
    private static final int LONGEST_RETRY_SECONDS = 60;

    /** What every pod's freezer works with. */
    record Context(
            FreezeHost host, HostProcesses processes, CapSwitch cap, AgentEvent.Sink events, Supplier<String> ids) {}

    private enum Step {
        /** The processes are being frozen, or the driver still lists one. */
        FREEZING,
        FROZEN,
        /** The grant is booked again, and the thaw waits until the stored status says so. */
        ADMITTED,
        THAWING,
        RUNNING
    }

    private record Attempt(Action action, List<ProcessId> processes, CompletableFuture<Outcome> outcome) {}

    private final Context context;
    private final UseDetector use = new UseDetector();
    private JournalEntry entry;
    private Step step;
    private @Nullable Attempt attempt;
    private @Nullable String requestId;
    private @Nullable String thawId;
    /** Why the freeze is undone, or why a new process of the frozen pod runs. */
    private Optional<FreezeProblem> refusal = Optional.empty();
    /** Why the thaw has not begun or has failed. */
    private Optional<FreezeProblem> thawProblem = Optional.empty();

    private final Set<ProcessId> checkpointed = new HashSet<>();
    private Duration due = Duration.ZERO;
    private Duration driverTime = Duration.ZERO;
    private boolean awaitsUse;
    private int syncs;
    private int failedThaws;

    private PodFreezer(Context context, JournalEntry entry, Step step) {
        this.context = context;
        this.entry = entry;
        this.step = step;
    }

    static PodFreezer recover(Context context, JournalEntry entry) {
        return new PodFreezer(context, entry, entry.released() ? Step.FROZEN : Step.THAWING);
    }

    static PodFreezer begin(Context context, GrantAnswer booking, FreezeRequest request, PodFacts input) {
        JournalEntry entry = JournalEntry.of(booking, UseDetector.waitsOf(context.host, input.onGpu()));
        PodFreezer freezer = new PodFreezer(context, entry, Step.FREEZING);
        freezer.requestId = request.id();
        freezer.due = input.now().plus(RELEASE_TIMEOUT);
        if (request.released()
                && input.onGpu().isEmpty()
                && freezer.store(true, List.of()).isEmpty()) {
            // The node has rebooted. The pod's containers may start again, and its memory belongs to others.
            freezer.step = Step.FROZEN;
        } else {
            freezer.freeze(input.onGpu(), input).ifPresent(problem -> freezer.undo(Optional.of(problem), input.now()));
        }
        return freezer;
    }

    void advance(PodFacts input) {
        syncs++;
        awaitsUse = input.request()
                .filter(request -> request.cause() == DisruptionCause.Idle)
                .isPresent();
        if (input.waitsInCap()) {
            use.noteUse();
        }
        advanceAttempt(input.now());
        if (attempt == null) {
            switch (step) {
                case FREEZING -> continueFreeze(input);
                case FROZEN, ADMITTED -> stayOrThaw(input);
                case THAWING, RUNNING -> {}
            }
        }
    }

    /** Takes in the end of an attempt, and goes on with a thaw. That needs nothing from the cluster. */
    void advanceAttempt(Duration now) {
        Attempt ended = attempt;
        if (ended != null && ended.outcome.isDone()) {
            attempt = null;
            Outcome outcome = ended.outcome.join();
            driverTime = driverTime.plus(outcome.driverTime());
            if (ended.action == Action.FREEZE) {
                afterFreeze(alive(ended.processes), outcome, now);
            } else if (step == Step.THAWING) {
                afterThaw(outcome, now);
            }
        }
        if (step == Step.THAWING && attempt == null) {
            List<ProcessId> alive = alive(entry.processes());
            if (alive.isEmpty()) {
                finish();
            } else if (now.compareTo(due) >= 0) {
                start(Action.THAW, alive);
            }
        }
    }

    Optional<FreezeReport> report() {
        return switch (step) {
            case FREEZING -> report(requestId, FreezeReport.State.Freezing, Optional.empty());
            case FROZEN -> report(requestId, FreezeReport.State.Frozen, refusal.or(() -> thawProblem));
            case ADMITTED, THAWING ->
                failedThaws >= ATTEMPTS_BEFORE_STUCK
                        ? report(thawId, FreezeReport.State.Stuck, thawProblem)
                        : report(
                                thawId,
                                refusal.isPresent() && thawId == null
                                        ? FreezeReport.State.Freezing
                                        : FreezeReport.State.Thawing,
                                Optional.empty());
            case RUNNING -> refusal.flatMap(_ -> report(requestId, FreezeReport.State.Refused, refusal));
        };
    }

    /** Whether nothing is left to do or to say, given the request that stands now. */
    boolean isDone(Optional<FreezeRequest> request) {
        return step == Step.RUNNING
                && (refusal.isEmpty()
                        || request.filter(each -> each.id().equals(requestId)).isEmpty());
    }

    /** Whether it runs again after a thaw. A freeze that this run of the agent has undone is none. */
    boolean wasThawed() {
        return step == Step.RUNNING && (thawId != null || requestId == null);
    }

    /** Forgets a pod whose grant has gone, once its processes have gone too. Returns whether it has. */
    boolean abandon(Duration now) {
        advanceAttempt(now);
        boolean gone = attempt == null && alive(entry.processes()).isEmpty();
        if (gone) {
            dropEntry();
        }
        return gone;
    }

    /** Whether memory may be moving onto the GPU, so that the grant must not be released. */
    boolean isRestoring() {
        return attempt != null && attempt.action == Action.THAW;
    }

    /** Whether the next step waits only for the next sync. */
    boolean isPending() {
        return attempt == null && (step == Step.FREEZING || step == Step.ADMITTED);
    }

    boolean needsWatching() {
        return step == Step.THAWING || (step == Step.FROZEN && ((awaitsUse && !use.used()) || requestId == null));
    }

    /** Returns how much host memory a freeze that is under way may yet take. */
    long pendingHostMiB() {
        return attempt != null && attempt.action == Action.FREEZE ? entry.vramMiB() : 0;
    }

    private void continueFreeze(PodFacts input) {
        List<ProcessId> fresh = alive(input.onGpu()).stream()
                .filter(process -> !checkpointed.contains(process))
                .toList();
        if (input.request().isEmpty() || input.signalled()) {
            undo(Optional.empty(), input.now());
        } else if (!fresh.isEmpty()) {
            freeze(fresh, input).ifPresent(problem -> undo(Optional.of(problem), input.now()));
        } else if (input.onGpu().isEmpty() && input.readingAge().orElse(Integer.MAX_VALUE) < syncs) {
            store(true, entry.processes()).ifPresentOrElse(problem -> undo(Optional.of(problem), input.now()), () -> {
                step = Step.FROZEN;
                requestId = input.request().get().id();
                publish(
                        AgentEvent.Frozen,
                        input.request().get().detail()
                                + " Its GPU memory is in host memory, which took the driver %s ms."
                                        .formatted(driverTime.toMillis()));
            });
        } else if (input.now().compareTo(due) >= 0) {
            undo(
                    Optional.of(new FreezeProblem(
                            FreezeReport.Reason.Timeout, "The driver still lists its memory on the GPU.")),
                    input.now());
        }
    }

    private void stayOrThaw(PodFacts input) {
        boolean wasAsked = requestId != null;
        requestId = input.request().map(FreezeRequest::id).orElse(null);
        syncs = wasAsked ? 0 : syncs;
        Step before = step;
        step = Step.FROZEN;
        thawProblem = Optional.empty();
        List<ProcessId> fresh = alive(input.onGpu());
        if (fresh.isEmpty()) {
            refusal = Optional.empty();
        } else if (refusal.isEmpty()) {
            use.noteUse();
            freeze(fresh, input).ifPresent(this::refuseNewProcess);
        }
        use.look(context.host, entry, input.now());
        if (attempt != null || input.request().isPresent() || input.leaving()) {
            return;
        }
        Map<String, Long> heldMiB = entry.heldMiBByGpu(context.processes::isRunning);
        thawProblem = input.thawRefusal().apply(heldMiB).map(why -> new FreezeProblem(FreezeReport.Reason.NoRoom, why));
        if (thawProblem.isEmpty()) {
            step = Step.ADMITTED;
            thawId = before == Step.ADMITTED ? thawId : context.ids.get();
            // An older reading could miss an unmanaged process.
            if (input.published()
                            .filter(report -> Objects.equals(report.id(), thawId))
                            .isPresent()
                    && input.readingAge().orElse(Integer.MAX_VALUE) <= syncs) {
                beginThaw(input.now());
            }
        }
    }

    private void beginThaw(Duration now) {
        thawProblem = store(false, entry.processes());
        step = thawProblem.isPresent() ? Step.FROZEN : Step.THAWING;
        refusal = Optional.empty();
        driverTime = Duration.ZERO;
        due = now;
        advanceAttempt(now);
    }

    /** Returns why the attempt could not begin. */
    private Optional<FreezeProblem> freeze(List<ProcessId> processes, PodFacts input) {
        entry = entry.withReading(input.held());
        Optional<FreezeProblem> problem = input.obstacle()
                .get()
                .or(() -> store(
                        entry.released(),
                        Stream.concat(entry.processes().stream(), processes.stream())
                                .distinct()
                                .toList()));
        if (problem.isEmpty() && !processes.isEmpty()) {
            context.cap.setFrozen(entry.grantId(), entry.pod().uid(), true);
            start(Action.FREEZE, processes);
        }
        return problem;
    }

    private void afterFreeze(List<ProcessId> processes, Outcome outcome, Duration now) {
        if (processes.stream().allMatch(process -> outcome.stateOf(process) == ProcessState.CHECKPOINTED)) {
            checkpointed.addAll(processes);
            due = now.plus(RELEASE_TIMEOUT);
            return;
        }
        List<ProcessId> unchanged = processes.stream()
                .filter(process -> outcome.stateOf(process) == ProcessState.RUNNING
                        || outcome.stateOf(process) == ProcessState.UNTOUCHED)
                .toList();
        if (step == Step.FREEZING) {
            entry = entry.with(
                    false,
                    entry.processes().stream()
                            .filter(process -> !unchanged.contains(process))
                            .toList());
            undo(Optional.of(FreezeProblem.of(outcome)), now);
        } else {
            // These processes stay as they are, because the pod has no grant for a restore. Its thaw includes them.
            refuseNewProcess(FreezeProblem.of(outcome));
        }
    }

    private void refuseNewProcess(FreezeProblem problem) {
        refusal = Optional.of(new FreezeProblem(
                FreezeReport.Reason.NewProcess,
                "A process has started on the GPU while the pod is frozen, and cannot be frozen. "
                        + problem.message()));
        publish(AgentEvent.FreezeRefused, refusal.get().message());
    }

    /** The grant has been booked all along, so this thaw needs no admission. */
    private void undo(Optional<FreezeProblem> why, Duration now) {
        refusal = why;
        step = Step.THAWING;
        due = now;
        advanceAttempt(now);
    }

    private void afterThaw(Outcome outcome, Duration now) {
        if (alive(entry.processes()).stream().allMatch(process -> outcome.stateOf(process) == ProcessState.RUNNING)) {
            finish();
            return;
        }
        failedThaws++;
        thawProblem = Optional.of(FreezeProblem.of(outcome));
        due = now.plusSeconds(Math.min(LONGEST_RETRY_SECONDS, (long) failedThaws * failedThaws));
        if (failedThaws == ATTEMPTS_BEFORE_STUCK) {
            publish(
                    AgentEvent.ThawFailed,
                    "It cannot be thawed, and the agent keeps trying. "
                            + thawProblem.get().message());
        }
    }

    private void finish() {
        step = Step.RUNNING;
        // An agent that finds no entry would leave the cap as it is until its first sync.
        context.cap.setFrozen(entry.grantId(), entry.pod().uid(), false);
        dropEntry();
        if (refusal.isPresent()) {
            publish(
                    AgentEvent.FreezeRefused,
                    "It cannot be frozen. " + refusal.get().message());
        } else if (thawId != null) {
            publish(
                    AgentEvent.Thawed,
                    "Its memory is on the GPU again, which took the driver %s ms.".formatted(driverTime.toMillis()));
        }
    }

    private void start(Action action, List<ProcessId> processes) {
        Duration timeout = BASE_TIMEOUT.plusSeconds(entry.vramMiB() / SLOWEST_MIB_PER_SECOND);
        attempt = new Attempt(action, processes, context.host.start(action, entry.grantId(), processes, timeout));
    }

    private Optional<FreezeProblem> store(boolean released, List<ProcessId> processes) {
        try {
            context.host.store(entry.with(released, processes));
            entry = entry.with(released, processes);
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of(FreezeProblem.of(e));
        }
    }

    private void dropEntry() {
        try {
            context.host.drop(entry.grantId());
        } catch (IOException _) {
            // The next agent thaws processes that are running, which changes nothing.
        }
    }

    private List<ProcessId> alive(List<ProcessId> processes) {
        return processes.stream().filter(context.processes::isRunning).toList();
    }

    private Optional<FreezeReport> report(
            @Nullable String id, FreezeReport.State state, Optional<FreezeProblem> problem) {
        return Optional.of(new FreezeReport(
                id,
                state,
                problem.map(FreezeProblem::reason).orElse(null),
                problem.map(FreezeProblem::message).orElse(null),
                step == Step.FROZEN && use.used()));
    }

    private void publish(AgentEvent reason, String message) {
        context.events.publish(entry.pod(), reason, message);
    }
}
