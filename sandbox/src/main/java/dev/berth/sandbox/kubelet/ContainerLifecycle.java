package dev.berth.sandbox.kubelet;

import dev.berth.sandbox.SandboxException;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateBuilder;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.ContainerStatusBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** One container across its restarts. */
final class ContainerLifecycle {
    private static final Duration FIRST_BACK_OFF = Duration.ofSeconds(1);
    private static final int MAX_DOUBLINGS = 3;
    private static final int KILLED = 137;

    enum Restart {
        ALWAYS,
        ON_FAILURE,
        NEVER
    }

    private final Container spec;
    private final Restart restart;
    private ContainerState state = waiting("PodInitializing", null);
    private @Nullable ContainerState lastState;
    private ContainerRuntime.@Nullable Instance running;
    private @Nullable String id;
    private @Nullable Instant retryAt;
    private @Nullable ContainerStop stop;
    private int starts;
    private boolean stopping;

    ContainerLifecycle(Container spec, Restart restart) {
        this.spec = spec;
        this.restart = restart;
    }

    /** Notes an exit, if there has been one. */
    void observe(Instant now) {
        OptionalInt exit = running == null ? OptionalInt.empty() : running.exitCode();
        if (exit.isEmpty()) {
            return;
        }
        int code = exit.getAsInt();
        boolean fromLog = code != 0 && "FallbackToLogsOnError".equals(spec.getTerminationMessagePolicy());
        String message = fromLog && running != null ? running.lastWords() : null;
        running = null;
        ContainerState ended = new ContainerStateBuilder()
                .withNewTerminated()
                .withExitCode(code)
                .withReason(code == 0 ? "Completed" : "Error")
                .withMessage(message)
                .withContainerID(id)
                .withStartedAt(state.getRunning().getStartedAt())
                .withFinishedAt(stamp(now))
                .endTerminated()
                .build();
        if (!stopping && (restart == Restart.ALWAYS || (restart == Restart.ON_FAILURE && code != 0))) {
            lastState = ended;
            state = waiting("CrashLoopBackOff", null);
            retryAt = now.plus(FIRST_BACK_OFF.multipliedBy(1L << Math.min(starts - 1, MAX_DOUBLINGS)));
        } else {
            state = ended;
        }
    }

    void startIfDue(ContainerRuntime runtime, Pod pod, Instant now) {
        if (state.getWaiting() == null || (retryAt != null && now.isBefore(retryAt))) {
            return;
        }
        try {
            running = runtime.start(pod, spec);
            id = "containerd://" + running.id();
            starts++;
            retryAt = null;
            state = new ContainerStateBuilder().withNewRunning(stamp(now)).build();
        } catch (SandboxException e) {
            state = waiting("CreateContainerConfigError", e.getMessage());
            retryAt = now.plus(FIRST_BACK_OFF);
        }
    }

    /** Takes the container one step towards its end. It is not started again. */
    void stop(Instant now, Instant graceEnd, boolean mayTerminate) {
        if (running != null) {
            if (stop == null) {
                stop = new ContainerStop(running);
                if (now.isBefore(graceEnd)) {
                    stop.startHook(spec, now);
                }
            }
            stop.advance(now, graceEnd, mayTerminate);
        }
        preventRestart();
    }

    void kill() {
        if (running != null) {
            running.kill();
        }
        preventRestart();
    }

    /** Empty unless the container is being stopped. */
    Optional<Instant> stopDeadline(Instant graceEnd) {
        return running == null || stop == null ? Optional.empty() : Optional.of(stop.nextDeadline(graceEnd));
    }

    private void preventRestart() {
        if (state.getWaiting() != null) {
            state = lastState != null
                    ? lastState
                    : new ContainerStateBuilder()
                            .withNewTerminated()
                            .withExitCode(KILLED)
                            .withReason("ContainerStatusUnknown")
                            .endTerminated()
                            .build();
        }
        stopping = true;
        retryAt = null;
    }

    boolean isRunning() {
        return running != null;
    }

    boolean hasStarted() {
        return starts > 0;
    }

    boolean hasEnded() {
        return state.getTerminated() != null;
    }

    boolean hasSucceeded() {
        return hasEnded() && state.getTerminated().getExitCode() == 0;
    }

    Optional<Instant> retryAt() {
        return Optional.ofNullable(retryAt);
    }

    ContainerStatus status(boolean ready) {
        return new ContainerStatusBuilder()
                .withName(spec.getName())
                .withImage(spec.getImage())
                .withImageID("")
                .withContainerID(id)
                .withState(state)
                .withLastState(lastState)
                .withRestartCount(Math.max(0, starts - 1))
                .withReady(ready)
                .withStarted(isRunning())
                .build();
    }

    static String stamp(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS).toString();
    }

    private static ContainerState waiting(String reason, @Nullable String message) {
        return new ContainerStateBuilder().withNewWaiting(message, reason).build();
    }
}
