package dev.berth.operator.story;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Alarm;
import dev.berth.api.Conditions;
import dev.berth.api.Displacement;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.Pin;
import dev.berth.api.RequestedCheckpoint;
import dev.berth.api.WorkloadState;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.PodRecord;
import dev.berth.request.GpuRequest;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A status being rewritten. */
final class Draft {
    private final GpuWorkloadStatus previous;
    private final Instant now;
    private WorkloadState state;
    private String reason;
    private String message;
    private @Nullable Integer priority;
    private @Nullable String vram;
    private @Nullable String podName;
    private @Nullable String podUid;
    private int attempt;
    private @Nullable String specHash;
    private @Nullable String node;
    private List<String> gpus;
    private @Nullable Long usedMiB;
    private int preemptions;
    private GpuWorkloadStatus.@Nullable Displaced displaced;
    private Optional<RequestedCheckpoint> checkpoint;

    Draft(GpuWorkloadStatus previous, Instant now) {
        this.previous = previous;
        this.now = now;
        state = requireNonNullElse(previous.state(), WorkloadState.Queued);
        reason = requireNonNullElse(previous.reason(), "Pending");
        message = requireNonNullElse(previous.message(), "Waits for its turn.");
        priority = previous.priority();
        vram = previous.vram();
        podName = previous.podName();
        podUid = previous.podUid();
        attempt = previous.attempt();
        specHash = previous.specHash();
        node = previous.node();
        gpus = previous.gpus();
        preemptions = previous.preemptions();
        displaced = previous.displaced();
        checkpoint = Optional.ofNullable(previous.checkpoint());
    }

    WorkloadState state() {
        return state;
    }

    Optional<String> podName() {
        return Optional.ofNullable(podName);
    }

    /** The request to step aside that the present pod was given. */
    Optional<GpuWorkloadStatus.Displaced> displacement() {
        return Optional.ofNullable(displaced).filter(each -> each.podUid().equals(podUid));
    }

    void say(WorkloadState newState, String newReason, String newMessage) {
        state = newState;
        reason = newReason;
        message = Text.line(newMessage, 1000);
    }

    /** Says why it is queued, after why it had to step aside if it did. */
    void sayQueued(String newReason, String newMessage) {
        say(
                WorkloadState.Queued,
                newReason,
                displaced == null
                                || displaced.cause() == DisruptionCause.Suspended
                                || displaced.cause() == DisruptionCause.VramOverrun
                        ? newMessage
                        : displaced.detail() + " " + newMessage);
    }

    void asks(GpuRequest request, String hash) {
        priority = request.priority().orElse(requireNonNullElse(priority, 0));
        vram = amount(request);
        specHash = hash;
    }

    void failsOn(String hash) {
        specHash = hash;
    }

    /** Takes over what the pod shows. */
    void follows(PodRecord pod, Optional<GrantAnswer> answer) {
        BerthPod berth = pod.berth().orElseThrow();
        podName = pod.ref().name();
        podUid = pod.ref().uid();
        priority = berth.rank().priority();
        vram = amount(berth.request());
        specHash = berth.specHash().orElse(null);
        node = pod.pin().map(Pin::node).orElse(null);
        gpus = pod.pin().map(Pin::uuids).orElse(List.of());
        usedMiB = answer.filter(_ -> !pod.ended())
                .map(each ->
                        each.gpus().stream().mapToLong(GrantAnswer.Use::usedMiB).sum())
                .orElse(null);
        checkpoint = CheckpointStory.next(checkpoint, pod, answer);
        Optional<Displacement> record = pod.displacement();
        if (record.isPresent()) {
            displaced = new GpuWorkloadStatus.Displaced(
                    pod.ref().uid(),
                    record.get().cause(),
                    // An offender's peak may have risen since the record was written.
                    answer.map(GrantAnswer::alarm)
                            .filter(alarm -> alarm.id().equals(record.get().id()))
                            .map(Alarm::detail)
                            .orElse(record.get().detail()),
                    pod.ref().owner(),
                    berth.rank().queuedAt().toString(),
                    berth.owner()
                            .filter(_ -> record.get().jobFinalizerRemoved())
                            .map(BerthPod.Owner::name)
                            .orElse(null),
                    null);
        } else if (pod.phase() != PodRecord.Phase.Pending) {
            displaced = null;
        }
    }

    /** Fails the work if its present pod, which has ended or is going, was removed for an overrun. */
    boolean failIfOverrun() {
        Optional<GpuWorkloadStatus.Displaced> overrun =
                displacement().filter(each -> each.cause() == DisruptionCause.VramOverrun);
        overrun.ifPresent(each -> say(WorkloadState.Failed, each.cause().name(), each.detail()));
        return overrun.isPresent();
    }

    /** Counts the present pod's end, if that was a preemption. */
    void countPreemption() {
        if (displacement()
                .filter(each -> each.cause() == DisruptionCause.Preempted)
                .isPresent()) {
            preemptions++;
        }
    }

    void losesPod() {
        podName = null;
        podUid = null;
        node = null;
        gpus = List.of();
        usedMiB = null;
    }

    void startsAttempt(java.util.function.IntFunction<String> nameOfAttempt) {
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
        return new GpuWorkloadStatus(
                state,
                reason,
                message,
                priority,
                vram,
                podName,
                podUid,
                attempt,
                specHash,
                node,
                gpus,
                usedMiB,
                preemptions,
                displaced,
                checkpoint.orElse(null),
                conditions,
                generation,
                previous.mlPhase(),
                previous.energyJoules(),
                previous.phaseSeconds(),
                previous.adaptive(),
                previous.metered());
    }

    private Condition condition(String type, boolean holds) {
        return Conditions.next(previous.conditions(), type, holds, state.name(), "The state is " + state + ".", now);
    }

    private static String amount(GpuRequest request) {
        return (request.gpus() == 1 ? "" : request.gpus() + "x")
                + request.vram().text();
    }
}
