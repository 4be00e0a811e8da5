package dev.berth.operator.workload;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Conditions;
import dev.berth.api.DisruptionCause;
import dev.berth.api.Enforcement;
import dev.berth.api.EvictionRequest;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.GpuWorkloadStatusBuilder;
import dev.berth.api.GrantAnswer;
import dev.berth.api.NearestGpu;
import dev.berth.api.RequestedCheckpoint;
import dev.berth.api.WorkloadState;
import dev.berth.operator.cache.GangRef;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.request.GpuRequest;
import dev.berth.request.Sizes;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Builds a GpuWorkload's next status from its last one. */
final class StatusBuilder {
    private final GpuWorkloadStatus previous;
    private final Instant now;
    private WorkloadState state;
    private String reason;
    private String message;
    private @Nullable Integer priority;
    private @Nullable String gang;
    private @Nullable String queue;
    private @Nullable Integer queuePosition;
    private @Nullable String queuedAt;
    private @Nullable NearestGpu nearestGpu;
    private @Nullable String vram;
    private @Nullable String podName;
    private @Nullable String podUid;
    private int attempt;
    private @Nullable String specHash;
    private @Nullable String node;
    private List<String> gpus;
    private @Nullable Long usedMiB;
    private @Nullable String idleSince;
    private @Nullable Enforcement enforcement;
    private @Nullable String suggestedVram;
    private int preemptions;
    private @Nullable String lastPreemption;
    private GpuWorkloadStatus.@Nullable Eviction displaced;
    private Optional<RequestedCheckpoint> checkpoint;

    StatusBuilder(GpuWorkloadStatus previous, Instant now) {
        this.previous = previous;
        this.now = now;
        state = requireNonNullElse(previous.state(), WorkloadState.Queued);
        reason = requireNonNullElse(previous.reason(), "Pending");
        message = requireNonNullElse(previous.message(), "Waits for its turn.");
        priority = previous.priority();
        gang = previous.gang();
        queue = previous.queue();
        vram = previous.vram();
        podName = previous.podName();
        podUid = previous.podUid();
        attempt = previous.attempt();
        specHash = previous.specHash();
        node = previous.node();
        gpus = previous.gpus();
        enforcement = previous.enforcement();
        suggestedVram = previous.suggestedVram();
        preemptions = previous.preemptions();
        lastPreemption = previous.lastPreemption();
        displaced = previous.displaced();
        checkpoint = Optional.ofNullable(previous.checkpoint());
    }

    WorkloadState state() {
        return state;
    }

    Optional<String> podName() {
        return Optional.ofNullable(podName);
    }

    int preemptions() {
        return preemptions;
    }

    /** Why the present pod had to leave. */
    Optional<GpuWorkloadStatus.Eviction> eviction() {
        return Optional.ofNullable(displaced).filter(each -> each.podUid().equals(podUid));
    }

    void setState(WorkloadState newState, String newReason, String newMessage) {
        state = newState;
        reason = newReason;
        message = Text.line(newMessage, 1000);
    }

    /** Says why it is queued, after why its last pod was evicted, if it was. */
    void setQueued(String newReason, String newMessage) {
        setState(
                WorkloadState.Queued,
                newReason,
                displaced == null
                                || displaced.cause() == DisruptionCause.Suspended
                                || displaced.cause() == DisruptionCause.VramOverrun
                        ? newMessage
                        : displaced.detail() + " " + newMessage);
    }

    void setRequest(GpuRequest request, String hash) {
        priority = request.priority().orElse(requireNonNullElse(priority, 0));
        suggestedVram = amount(request).equals(vram) ? suggestedVram : null;
        vram = amount(request);
        specHash = hash;
    }

    void setSpecHash(String hash) {
        specHash = hash;
    }

    /** Takes over what the pod shows. {@code checkpointRequest} is the ID that a person last asked for. */
    void updateFrom(ObservedPod observed, Optional<String> checkpointRequest) {
        podUid = observed.uid();
        queuePosition = observed.queuePosition().orElse(null);
        queuedAt = observed.pod()
                .filter(pod -> pod.gated() || observed.awaitsThaw())
                .map(pod -> pod.lineage().queuedAt().toString())
                .orElse(null);
        idleSince = observed.answer().map(GrantAnswer::idleSince).orElse(null);
        nearestGpu = observed.waiting().flatMap(WaitStatus::nearestGpu).orElse(null);
        checkpoint = CheckpointOutcome.next(checkpoint, checkpointRequest, observed);
        observed.pod().ifPresent(pod -> {
            podName = pod.ref().name();
            priority = observed.priority();
            gang = pod.gang().map(GangRef::name).orElse(null);
            queue = observed.queue().orElse(null);
            vram = amount(pod.request());
            specHash = pod.lineage().specHash().orElse(null);
            node = pod.pin().map(GpuAssignment::node).orElse(null);
            gpus = pod.pin().map(GpuAssignment::uuids).orElse(List.of());
            usedMiB = observed.answer()
                    .filter(_ -> !pod.ended())
                    .map(each -> each.gpus().stream()
                            .mapToLong(GrantAnswer.Use::usedMiB)
                            .sum())
                    .orElse(null);
        });
        // A pod gets its cap only as it starts.
        observed.answer()
                .filter(_ -> observed.pod()
                        .filter(pod -> pod.phase() != PodRecord.Phase.Pending)
                        .isPresent())
                .ifPresent(this::noteCap);
        Optional<EvictionRequest> request =
                observed.pod().flatMap(pod -> pod.requests().eviction());
        if (observed.verdict() instanceof ExitVerdict.Interrupted interrupted
                && interrupted.cause() != DisruptionCause.Deleted) {
            noteEviction(observed, interrupted.cause(), interrupted.detail());
        } else if (observed.verdict() instanceof ExitVerdict.Live && request.isPresent()) {
            noteEviction(observed, request.get().cause(), request.get().detail());
        } else if (observed.verdict() instanceof ExitVerdict.Finished
                || observed.pod()
                        .filter(pod -> pod.live() && pod.phase() != PodRecord.Phase.Pending)
                        .isPresent()) {
            displaced = null;
        }
    }

    private void noteCap(GrantAnswer answer) {
        Optional<GrantAnswer.Cap> cap = Optional.ofNullable(answer.cap());
        enforcement = cap.map(GrantAnswer.Cap::enforcement).orElse(Enforcement.Watchdog);
        suggestedVram =
                cap.map(GrantAnswer.Cap::suggestedMiB).map(Sizes::format).orElse(suggestedVram);
    }

    /** Brings up to date whether the evicted pod's place in the queue is still open. */
    void updateVacancy(ObservedPod observed) {
        eviction().ifPresent(known -> noteEviction(observed, known.cause(), known.detail()));
    }

    private void noteEviction(ObservedPod observed, DisruptionCause cause, String detail) {
        Optional<GpuWorkloadStatus.Eviction> known = eviction();
        Optional<GpuPod> pod = observed.pod();
        displaced = new GpuWorkloadStatus.Eviction(
                observed.uid(),
                cause,
                detail,
                pod.map(each -> each.ref().owner())
                        .or(() -> known.map(GpuWorkloadStatus.Eviction::owner))
                        .orElse(null),
                pod.map(each -> each.lineage().queuedAt().toString())
                        .or(() -> known.map(GpuWorkloadStatus.Eviction::queuedAt))
                        .orElse(now.toString()),
                pod.filter(each -> each.requests().jobFinalizerRemoved())
                        .flatMap(each -> each.lineage().owner())
                        .map(GpuPod.Owner::name)
                        .or(() -> known.map(GpuWorkloadStatus.Eviction::job))
                        .orElse(null),
                observed.vacancy().orElse(null));
    }

    /** Fails the work if its present pod, which has ended or is going, was removed for an overrun. */
    boolean failIfOverrun() {
        Optional<GpuWorkloadStatus.Eviction> overrun =
                eviction().filter(each -> each.cause() == DisruptionCause.VramOverrun);
        overrun.ifPresent(each -> setState(WorkloadState.Failed, each.cause().name(), each.detail()));
        return overrun.isPresent();
    }

    /** Counts the present pod's end, if that was a preemption. */
    void countPreemption() {
        eviction()
                .filter(each -> each.cause() == DisruptionCause.Preempted)
                .ifPresent(each -> countPreemption(each.detail()));
    }

    void countPreemption(String detail) {
        preemptions++;
        lastPreemption = detail;
    }

    void clearPod() {
        podName = null;
        podUid = null;
        node = null;
        gpus = List.of();
        enforcement = null;
        usedMiB = null;
    }

    void startAttempt(IntFunction<String> nameOfAttempt) {
        attempt++;
        podName = nameOfAttempt.apply(attempt);
    }

    GpuWorkloadStatus build(long generation, Optional<Condition> extra) {
        List<Condition> conditions = new ArrayList<>();
        boolean running = state == WorkloadState.Running || state == WorkloadState.Checkpointing;
        conditions.add(condition("Admitted", running || state == WorkloadState.Admitted));
        conditions.add(condition("Running", running));
        conditions.add(condition("Finished", state.finished()));
        extra.ifPresent(conditions::add);
        boolean waits =
                state == WorkloadState.Queued || state == WorkloadState.Rejected || state == WorkloadState.Frozen;
        return GpuWorkloadStatusBuilder.builder(previous)
                .state(state)
                .reason(reason)
                .message(message)
                .priority(priority)
                .gang(gang)
                .queue(queue)
                .idleSince(running || state == WorkloadState.Frozen ? idleSince : null)
                .queuePosition(state == WorkloadState.Queued || state == WorkloadState.Frozen ? queuePosition : null)
                .queuedAt(waits ? queuedAt : null)
                .nearestGpu(waits ? nearestGpu : null)
                .vram(vram)
                .podName(podName)
                .podUid(podUid)
                .attempt(attempt)
                .specHash(specHash)
                .node(node)
                .gpus(gpus)
                .vramUsedMiB(usedMiB)
                .enforcement(enforcement)
                .suggestedVram(suggestedVram)
                .preemptions(preemptions)
                .lastPreemption(lastPreemption)
                .displaced(displaced)
                .checkpoint(checkpoint.orElse(null))
                .conditions(conditions)
                .observedGeneration(generation)
                .build();
    }

    private Condition condition(String type, boolean holds) {
        return Conditions.next(previous.conditions(), type, holds, state.name(), "The state is " + state + ".", now);
    }

    private static String amount(GpuRequest request) {
        return (request.gpus() == 1 ? "" : request.gpus() + "x")
                + request.vram().text();
    }
}
