package dev.berth.sandbox.simulation;

import dev.berth.agent.freeze.FreezeHost;
import dev.berth.api.PodRequests;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What really happened to one pod. */
final class PodHistory {
    final Work work;
    final List<Program> runs = new ArrayList<>();
    /** The runs of Berth's programs that were shown the pod as succeeded and not deleted, and when. */
    final Map<Connection, Long> witnesses = new LinkedHashMap<>();

    /** When each file in its {@code BERTH_DIR} was last touched. */
    final Map<String, Long> files = new TreeMap<>();

    ApiObject latest;
    PodRequests requests = PodRequests.NONE;
    /** The GPUs that it was given when it was ungated. */
    List<String> gpus = List.of();

    /** What its agent's journal holds of it, or null. */
    FreezeHost.JournalEntry journalEntry;

    boolean removed;
    boolean everRequested;
    /** Who deleted it before its end was reported, or null. */
    String stoppedBy;
    /** When it was last asked to leave, by an eviction request or by its deletion. */
    long askedToLeaveAt;
    /** When the request that it carries was written. */
    long requestedAt;
    /** A user has deleted it or asked for its eviction, or its node has failed. */
    boolean disruptedByOthers;

    PodHistory(Work work, ApiObject created) {
        this.work = work;
        this.latest = created;
    }

    Submission submission() {
        return work.submission;
    }

    boolean isRunning() {
        return !runs.isEmpty() && runs.getLast().isRunning();
    }

    /** Whether it has memory on its GPUs, or has been ungated and has not ended. */
    boolean holdsGpus() {
        return (!gpus.isEmpty() && !removed && !latest.ended() && !isFrozen())
                || runs.stream().anyMatch(run -> run.usedMiB > 0);
    }

    boolean isFrozen() {
        return journalEntry != null && journalEntry.released();
    }

    /** Whether it has its GPUs and is not on its way out. */
    boolean isSettled() {
        return !gpus.isEmpty()
                && latest.active()
                && journalEntry == null
                && requests.eviction().isEmpty()
                && (runs.isEmpty() || isRunning());
    }

    boolean overran() {
        return runs.stream().anyMatch(run -> run.overran);
    }

    /** How often it failed for a reason that is not Berth's doing. */
    long realFailures() {
        return runs.stream().filter(run -> run.end == Program.End.Crashed).count() + (overran() ? 1 : 0);
    }
}
