package dev.berth.agent.checkpoint;

import dev.berth.agent.host.FileStamp;
import dev.berth.agent.host.ProcessId;
import dev.berth.api.CheckpointReport.Result;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Decides whether signalled processes went on working, or ended before they had shown that. */
final class ContinuationTracker {
    /** How long the processes must run on if they report no progress. */
    private static final Duration WITHOUT_PROGRESS = Duration.ofSeconds(5);

    /** How long they must run on after a report of progress, since a job may count its last step and then exit. */
    private static final Duration AFTER_PROGRESS = Duration.ofSeconds(1);

    private final Set<ProcessId> processes;
    private @Nullable Duration continuedAt;
    private Optional<FileStamp> progress = Optional.empty();
    private @Nullable Result result;

    /** With no process, the result is {@code Exited} from the start. */
    ContinuationTracker(Set<ProcessId> processes) {
        this.processes = processes;
        this.result = processes.isEmpty() ? Result.Exited : null;
    }

    /** Returns a tracker for a further signal. It also follows the processes that this signal has left undecided. */
    ContinuationTracker followedBy(Set<ProcessId> signalled) {
        if (result == Result.Exited) {
            return this;
        }
        Set<ProcessId> all = new HashSet<>(signalled);
        if (result == null) {
            all.addAll(processes);
        }
        return new ContinuationTracker(all);
    }

    /** Starts the time in which the processes must show that they work: at the acknowledgement, or after the grace. */
    void start(PodView host, Duration now) {
        continuedAt = now.plus(WITHOUT_PROGRESS);
        progress = host.progress();
    }

    boolean hasStarted() {
        return continuedAt != null;
    }

    void update(PodView host, Duration now) {
        if (result != null) {
            return;
        }
        if (!host.allAtWork(processes)) {
            result = Result.Exited;
        } else if (continuedAt != null && now.compareTo(continuedAt) >= 0) {
            result = Result.Continued;
        } else if (continuedAt != null
                && host.progress()
                        .filter(stamp -> !progress.equals(Optional.of(stamp)))
                        .isPresent()) {
            continuedAt = Comparables.min(continuedAt, now.plus(AFTER_PROGRESS));
        }
    }

    @Nullable
    Result result() {
        return result;
    }
}
