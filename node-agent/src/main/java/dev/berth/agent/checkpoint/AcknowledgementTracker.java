package dev.berth.agent.checkpoint;

import dev.berth.agent.host.FileStamp;
import dev.berth.agent.host.PodFiles;
import dev.berth.agent.host.ProcessId;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Finds out when every signalled process is done with its checkpoint. A process is done when it exits or touches its own
 * file {@code checkpoint.NAME}. If only one process was signalled, it may touch the plain file {@code checkpoint} too.
 */
final class AcknowledgementTracker {
    private static final String RANK_PREFIX = PodFiles.CHECKPOINT + ".";

    private final Set<ProcessId> signalled;
    private final Optional<FileBaseline> baseline;
    private int exited;
    private int filesOfExited;

    /** With no baseline, no file can be attributed to these processes, and only their exits count. */
    AcknowledgementTracker(Set<ProcessId> signalled, Optional<FileBaseline> baseline) {
        this.signalled = signalled;
        this.baseline = baseline;
    }

    /** The files that can acknowledge a checkpoint, by name. */
    static Map<String, FileStamp> readFiles(PodFiles files, String podUid) {
        Map<String, FileStamp> found = new HashMap<>(files.stamps(podUid, RANK_PREFIX));
        files.stamp(podUid, PodFiles.CHECKPOINT).ifPresent(stamp -> found.put(PodFiles.CHECKPOINT, stamp));
        return found;
    }

    /** Looks at the processes and the files, and returns whether all the processes are done. */
    boolean update(PodView host, Instant now) {
        // The exits are read first, so that any file that an exited process touched is in the listing.
        int exitedNow = signalled.size() - host.stillRunning(signalled).size();
        Set<String> fresh = new HashSet<>();
        baseline.ifPresent(known -> host.acknowledgementFiles().forEach((name, stamp) -> {
            if (known.isFresh(name, stamp, now)) {
                fresh.add(name);
            }
        }));
        if (signalled.size() > 1) {
            fresh.remove(PodFiles.CHECKPOINT);
        }
        // A file does not say who touched it. So that no process counts twice, each exit takes up one earlier file.
        filesOfExited += Math.max(0, Math.min(exitedNow - exited, fresh.size() - filesOfExited));
        exited = exitedNow;
        return exited + Math.max(0, fresh.size() - filesOfExited) >= signalled.size();
    }

    boolean allExited() {
        return exited == signalled.size();
    }
}
