package dev.berth.agent.watchdog;

import dev.berth.request.CheckpointSignal;
import java.time.Duration;
import java.util.Optional;

/**
 * What the watchdog needs to know of a pod that Berth admitted.
 *
 * @param trackedByJob a Job would count its exit
 * @param recorded it carries a displacement or is being deleted, so its exit will not be taken for success
 */
public record Ward(
        Optional<CheckpointSignal> signal, Duration grace, boolean trackedByJob, boolean recorded, boolean succeeded) {
    /** SIGTERM would end a job that is meant to go on. */
    public Optional<CheckpointSignal> emergencySignal() {
        return signal.filter(named -> named != CheckpointSignal.SIGTERM);
    }
}
