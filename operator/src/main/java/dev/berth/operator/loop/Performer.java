package dev.berth.operator.loop;

import dev.berth.api.Displacement;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuStatus;
import dev.berth.api.Names;
import dev.berth.api.Pin;
import dev.berth.api.PodRef;
import dev.berth.kube.EventPublisher;
import dev.berth.operator.cluster.GpuNodeWriter;
import dev.berth.operator.cluster.PodWriter;
import dev.berth.operator.events.Decision;
import dev.berth.operator.grants.Action;
import dev.berth.operator.grants.Memory;
import dev.berth.operator.injection.Injection;
import dev.berth.operator.state.GpuNodeRecord;
import dev.berth.operator.state.PodRecord;
import dev.berth.request.Sizes;
import io.fabric8.kubernetes.api.model.ObjectReference;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Carries out one action, and leaves its event. */
public final class Performer {
    private static final Duration PROTECTION = Duration.ofSeconds(10);

    private final PodWriter pods;
    private final GpuNodeWriter gpuNodes;
    private final EventPublisher events;
    private final Injection injection;
    private final Consumer<String> protect;

    public Performer(
            PodWriter pods,
            GpuNodeWriter gpuNodes,
            EventPublisher events,
            Injection injection,
            Memory memory,
            InstantSource clock) {
        this.pods = pods;
        this.gpuNodes = gpuNodes;
        this.events = events;
        this.injection = injection;
        this.protect = uid -> memory.protect(uid, clock.instant().plus(PROTECTION));
    }

    void perform(Action action) {
        switch (action) {
            case Action.PinPod pin -> pin(pin);
            case Action.Withdraw(PodRecord pod, String why) -> {
                pods.withdraw(pod);
                tell(pod.ref(), Decision.GrantWithdrawn, "The grant is withdrawn: " + why + ".");
            }
            case Action.Ask ask -> {
                if (ask.record().cause() != DisruptionCause.Drained
                        || evict(ask.pod().ref(), Duration.ZERO, true)) {
                    ask(ask);
                }
            }
            case Action.Preempt preempt -> preempt(preempt);
            case Action.CallOff(PodRecord pod, Displacement record) -> {
                pods.record(pod, Optional.of(record));
                if (record.cause() != DisruptionCause.CheckpointRequested) {
                    tell(pod.ref(), Decision.CalledOff, "It no longer needs to step aside, and keeps running.");
                }
            }
            case Action.Spare(PodRecord pod) -> pods.record(pod, Optional.empty());
            case Action.Remove remove -> remove(remove);
            case Action.WriteNode write -> write(write);
            case Action.DeleteNode(GpuNodeRecord seen) -> gpuNodes.delete(seen);
        }
    }

    private void pin(Action.PinPod action) {
        Pin pin = action.pin();
        Map<String, Long> totals =
                action.cards().stream().collect(Collectors.toMap(GpuStatus::uuid, GpuStatus::totalMiB, Math::max));
        pods.pin(
                action.pod(),
                pin.node(),
                injection.annotations(
                        pin, action.pod().berth().orElseThrow().request().containers(), totals));
        tell(
                action.pod().ref(),
                Decision.Granted,
                "Granted "
                        + pin.gpus().stream()
                                .map(gpu -> Sizes.format(gpu.vramMiB()) + " on " + gpu.uuid())
                                .collect(Collectors.joining(", "))
                        + " of " + pin.node() + ".");
    }

    private void ask(Action.Ask ask) {
        pods.record(ask.pod(), Optional.of(ask.record()));
        Decision decision = switch (ask.record().cause()) {
            case Preempted -> Decision.Preempted;
            case CheckpointRequested -> Decision.CheckpointRequested;
            case Drained, Evicted, Deleted, Unknown -> Decision.Drained;
            case Suspended -> Decision.Suspended;
            case Unschedulable -> Decision.Unschedulable;
            case MemoryPressure -> Decision.MemoryPressure;
            case VramOverrun -> Decision.VramOverrun;
            case GpuFailed -> Decision.GpuFailed;
        };
        tell(ask.pod().ref(), decision, ask.record().detail());
    }

    private void preempt(Action.Preempt preempt) {
        if (preempt.victims().stream().allMatch(victim -> evict(victim.pod().ref(), Duration.ZERO, true))) {
            preempt.victims().forEach(this::ask);
            tell(
                    preempt.newcomer(),
                    Decision.Preempting,
                    "Preempts "
                            + preempt.victims().stream()
                                    .map(victim -> victim.pod().ref().qualifiedName())
                                    .collect(Collectors.joining(", "))
                            + ".");
        }
    }

    private void remove(Action.Remove remove) {
        PodRef pod = remove.pod().ref();
        if (!remove.byEviction()) {
            pods.delete(pod, remove.grace());
        } else if (!evict(pod, remove.grace(), false)) {
            return;
        }
        tell(pod, Decision.Evicted, remove.why());
    }

    private boolean evict(PodRef pod, Duration grace, boolean dryRun) {
        Optional<String> refusal = pods.evict(pod, grace, dryRun);
        refusal.ifPresent(why -> {
            protect.accept(pod.uid());
            tell(pod, Decision.EvictionRefused, "It is not evicted: " + why);
        });
        return refusal.isEmpty();
    }

    private void write(Action.WriteNode write) {
        // The cache of pods can be behind that of GpuNodes. If it is, a later round decides again.
        Predicate<PodRef> exists =
                pod -> pods.fetch(pod).filter(found -> !found.ended()).isPresent();
        if (write.missing().stream().anyMatch(exists)
                || !write.restored().stream().allMatch(exists)) {
            return;
        }
        String node = write.node().facts().name();
        String uid = write.seen()
                .map(seen -> {
                    gpuNodes.update(seen, write.spec());
                    return seen.uid();
                })
                .orElseGet(() -> gpuNodes.create(write.node(), write.spec())
                        .getMetadata()
                        .getUid());
        write.refused()
                .forEach(answer -> tell(
                        answer.pod(),
                        Decision.GrantRefused,
                        "The agent on " + node + " refused the grant: " + answer.refusal()));
        write.restored()
                .forEach(pod ->
                        tell(pod, Decision.GrantRestored, "Its grant is written to the GpuNode " + node + " again."));
        String policy = write.spec().policyName();
        if (write.seen()
                .filter(seen -> Objects.equals(seen.spec().policyName(), policy)
                        && Objects.equals(seen.spec().policy(), write.spec().policy()))
                .isEmpty()) {
            ObjectReference about =
                    new ObjectReference(Names.GROUP + "/" + Names.VERSION, null, "GpuNode", node, null, null, uid);
            events.publish(
                    about,
                    Decision.PolicyApplied,
                    policy == null
                            ? "No PowerPolicy matches, so the defaults hold."
                            : "The PowerPolicy " + policy + " governs this node.");
        }
    }

    private void tell(PodRef pod, Decision decision, String message) {
        events.publish(EventPublisher.about(pod), decision, message);
    }
}
