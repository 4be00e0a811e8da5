package dev.berth.sandbox.kubelet;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.LifecycleHandler;
import java.time.Duration;
import java.time.Instant;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Stops one running container as a kubelet does: its preStop hook, then SIGTERM, then SIGKILL when the grace is over. */
final class ContainerStop {
    /** What a container has between SIGTERM and SIGKILL, also if its hook has used up the grace. */
    private static final Duration SHORTEST_AFTER_HOOK = Duration.ofSeconds(2);

    private final ContainerRuntime.Instance container;
    private BooleanSupplier commandEnded = () -> true;
    private @Nullable Instant sleepEnd;
    private boolean inHook;
    private Instant earliestKill = Instant.MIN;
    private boolean terminated;

    ContainerStop(ContainerRuntime.Instance container) {
        this.container = container;
    }

    /** Starts the container's hook, if it has one that runs a command or sleeps. */
    void startHook(Container spec, Instant now) {
        LifecycleHandler hook =
                spec.getLifecycle() == null ? null : spec.getLifecycle().getPreStop();
        if (hook != null && hook.getExec() != null) {
            commandEnded = container.exec(hook.getExec().getCommand());
            inHook = true;
        } else if (hook != null && hook.getSleep() != null) {
            sleepEnd = now.plusSeconds(hook.getSleep().getSeconds());
            inHook = true;
        }
    }

    /** {@code mayTerminate} is false while a sidecar waits for the other containers to end. */
    void advance(Instant now, Instant graceEnd, boolean mayTerminate) {
        boolean graceOver = !now.isBefore(graceEnd);
        if (inHook) {
            boolean hookEnded = sleepEnd == null ? commandEnded.getAsBoolean() : !now.isBefore(sleepEnd);
            if (!hookEnded && !graceOver) {
                return;
            }
            inHook = false;
            earliestKill = now.plus(SHORTEST_AFTER_HOOK);
        }
        if (graceOver && !now.isBefore(earliestKill)) {
            container.kill();
        } else if (!terminated && (mayTerminate || graceOver)) {
            container.terminate();
            terminated = true;
        }
    }

    /** When {@link #advance} next has something to do, unless the hook or the container ends first. */
    Instant nextDeadline(Instant graceEnd) {
        if (inHook) {
            return sleepEnd != null && sleepEnd.isBefore(graceEnd) ? sleepEnd : graceEnd;
        }
        return terminated && earliestKill.isAfter(graceEnd) ? earliestKill : graceEnd;
    }
}
