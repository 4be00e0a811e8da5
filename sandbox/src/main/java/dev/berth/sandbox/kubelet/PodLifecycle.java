package dev.berth.sandbox.kubelet;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides which of a pod's containers run, and what its status is. The time is passed in. */
final class PodLifecycle {
    /** What a real kubelet gives a container, however its pod was deleted. */
    private static final long SHORTEST_GRACE_SECONDS = 2;

    private final ContainerRuntime runtime;
    private final Instant startTime;
    private final List<ContainerLifecycle> inits = new ArrayList<>();
    private final List<ContainerLifecycle> sidecars = new ArrayList<>();
    private final List<ContainerLifecycle> mains = new ArrayList<>();
    private final Map<String, PodCondition> conditions = new LinkedHashMap<>();
    private boolean initialized;
    private @Nullable Instant killAt;

    PodLifecycle(Pod pod, ContainerRuntime runtime, Instant now) {
        this.runtime = runtime;
        this.startTime = now;
        ContainerLifecycle.Restart policy = switch (pod.getSpec().getRestartPolicy()) {
            case "Never" -> ContainerLifecycle.Restart.NEVER;
            case "OnFailure" -> ContainerLifecycle.Restart.ON_FAILURE;
            default -> ContainerLifecycle.Restart.ALWAYS;
        };
        for (Container spec : pod.getSpec().getInitContainers()) {
            if (isSidecar(spec)) {
                inits.add(new ContainerLifecycle(spec, ContainerLifecycle.Restart.ALWAYS));
                sidecars.add(inits.getLast());
            } else {
                inits.add(new ContainerLifecycle(
                        spec,
                        policy == ContainerLifecycle.Restart.NEVER ? policy : ContainerLifecycle.Restart.ON_FAILURE));
            }
        }
        pod.getSpec().getContainers().forEach(spec -> mains.add(new ContainerLifecycle(spec, policy)));
    }

    static boolean isSidecar(Container initContainer) {
        return "Always".equals(initContainer.getRestartPolicy());
    }

    void advance(Pod pod, Instant now) {
        all().forEach(container -> container.observe(now));
        boolean initFailed = inits.stream().anyMatch(init -> init.hasEnded() && !init.hasSucceeded());
        if (pod.isMarkedForDeletion()) {
            stop(pod.getMetadata().getDeletionGracePeriodSeconds(), now);
        } else if (initFailed || mains.stream().allMatch(ContainerLifecycle::hasEnded)) {
            stop(pod.getSpec().getTerminationGracePeriodSeconds(), now);
        } else {
            startWhatIsDue(pod, now);
        }
    }

    private void startWhatIsDue(Pod pod, Instant now) {
        for (ContainerLifecycle init : inits) {
            init.startIfDue(runtime, pod, now);
            if (!(sidecars.contains(init) ? init.hasStarted() : init.hasSucceeded())) {
                return;
            }
        }
        initialized = true;
        mains.forEach(container -> container.startIfDue(runtime, pod, now));
    }

    /** A later, shorter grace brings the kill forward. Sidecars run their hooks at once, but get SIGTERM last. */
    private void stop(long graceSeconds, Instant now) {
        Instant asked = now.plusSeconds(graceSeconds);
        Instant graceEnd = killAt == null || asked.isBefore(killAt) ? asked : killAt;
        killAt = graceEnd;
        List<ContainerLifecycle> others =
                all().filter(container -> !sidecars.contains(container)).toList();
        others.forEach(container -> container.stop(now, graceEnd, true));
        boolean sidecarsTurn = others.stream().noneMatch(ContainerLifecycle::isRunning);
        sidecars.forEach(sidecar -> sidecar.stop(now, graceEnd, sidecarsTurn));
    }

    /** Ends a pod that the API server no longer has. */
    void abandon(Instant now) {
        all().forEach(container -> container.observe(now));
        stop(SHORTEST_GRACE_SECONDS, now);
    }

    void kill() {
        all().forEach(ContainerLifecycle::kill);
    }

    boolean isOver() {
        return all().allMatch(ContainerLifecycle::hasEnded);
    }

    Optional<Instant> nextDeadline() {
        return Stream.concat(
                        all().flatMap(container -> container.retryAt().stream()),
                        Stream.ofNullable(killAt)
                                .flatMap(graceEnd ->
                                        all().flatMap(container -> container.stopDeadline(graceEnd).stream())))
                .min(Comparator.naturalOrder());
    }

    PodStatus status(Instant now) {
        boolean ready = Stream.concat(mains.stream(), sidecars.stream()).allMatch(ContainerLifecycle::isRunning);
        String notReady = isOver() ? "PodCompleted" : "ContainersNotReady";
        setCondition("Initialized", initialized, "ContainersNotInitialized", now);
        setCondition("ContainersReady", ready, notReady, now);
        setCondition("Ready", ready, notReady, now);
        return new PodStatusBuilder()
                .withPhase(phase())
                .withStartTime(ContainerLifecycle.stamp(startTime))
                .withHostIP("127.0.0.1")
                .withPodIP("127.0.0.1")
                .withConditions(List.copyOf(conditions.values()))
                .withInitContainerStatuses(inits.stream()
                        .map(init -> init.status(sidecars.contains(init) ? init.isRunning() : init.hasSucceeded()))
                        .toList())
                .withContainerStatuses(mains.stream()
                        .map(main -> main.status(main.isRunning()))
                        .toList())
                .build();
    }

    private String phase() {
        if (isOver()) {
            return mains.stream().allMatch(ContainerLifecycle::hasSucceeded) ? "Succeeded" : "Failed";
        }
        return mains.stream().allMatch(ContainerLifecycle::hasStarted) ? "Running" : "Pending";
    }

    private void setCondition(String type, boolean holds, String reasonIfNot, Instant now) {
        String status = holds ? "True" : "False";
        PodCondition before = conditions.get(type);
        String since = before != null && before.getStatus().equals(status)
                ? before.getLastTransitionTime()
                : ContainerLifecycle.stamp(now);
        // An empty reason, since a patch that leaves it out keeps the old one.
        conditions.put(
                type,
                new PodConditionBuilder()
                        .withType(type)
                        .withStatus(status)
                        .withReason(holds ? "" : reasonIfNot)
                        .withLastTransitionTime(since)
                        .build());
    }

    private Stream<ContainerLifecycle> all() {
        return Stream.concat(inits.stream(), mains.stream());
    }
}
