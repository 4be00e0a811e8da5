package dev.berth.agent.checkpoint;

import dev.berth.api.DisruptionCause;
import dev.berth.api.Names;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ends the wait of a deleted pod's preStop hook, by creating a file in its {@code BERTH_DIR}. */
final class PreStopRelease {
    private static final Logger LOG = LoggerFactory.getLogger(PreStopRelease.class);

    private @Nullable Duration graceEnd;
    private boolean due;
    private boolean created;
    private boolean warned;

    /** Creates the file once the pod's checkpoint leaves nothing more to wait for. */
    void update(PodCheckpointer.Input input, PodCheckpointer checkpointer, Instant wallNow) {
        PodState pod = input.pod();
        boolean mayRun = pod.isActive() || pod.phase() == PodState.Phase.REMOVED;
        if (created || !pod.deleting() || pod.signal().isEmpty() || !mayRun) {
            graceEnd = null;
            return;
        }
        if (graceEnd == null) {
            graceEnd = input.now().plus(pod.grace());
        }
        boolean timeIsUp = input.now().compareTo(graceEnd) >= 0
                || pod.requests()
                        .eviction()
                        .filter(eviction -> eviction.deadline() <= wallNow.toEpochMilli())
                        .isPresent();
        boolean checkpointUnderWay = pod.requests().isHeld()
                || checkpointer.awaitsAcknowledgement(input.now())
                || checkpointer.delay() == PodCheckpointer.Delay.OTHER;
        due |= timeIsUp || !checkpointUnderWay || input.gpuFailed() || pod.isEvictedFor(DisruptionCause.GpuFailed);
        if (due) {
            checkpointer.stopSignalling();
            create(input.host());
        }
    }

    boolean isWaiting() {
        return graceEnd != null && !due;
    }

    /** The hook also ends by itself after the grace, so a failure only costs time. The next pass tries again. */
    private void create(PodView host) {
        try {
            host.files().create(host.podUid(), Names.MAY_STOP_FILE);
            created = true;
        } catch (IOException e) {
            if (!warned) {
                LOG.warn(
                        "Cannot create {} for {}: {}",
                        Names.MAY_STOP_FILE,
                        host.booking().pod().qualifiedName(),
                        e.toString());
                warned = true;
            }
        }
    }
}
