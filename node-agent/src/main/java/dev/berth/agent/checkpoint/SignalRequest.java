package dev.berth.agent.checkpoint;

import dev.berth.api.CheckpointReport;
import dev.berth.api.EvictionRequest;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The durable record for which a pod is signalled: an eviction request, a checkpoint request, or the pod's deletion.
 *
 * @param id the pod is signalled once for each ID
 * @param detail a sentence for people
 * @param deadline when whoever asked stops waiting
 * @param closed the signal must not be sent any more
 */
record SignalRequest(Kind kind, String id, String detail, Instant deadline, boolean closed) {
    enum Kind {
        CHECKPOINT,
        EVICTION,
        DELETION
    }

    /** An eviction stands for the deletion that follows it, and a deletion replaces a checkpoint request. */
    static Optional<SignalRequest> of(PodState pod, String grantId) {
        if (pod.requests().isHeld()) {
            return Optional.empty();
        }
        if (pod.requests().eviction().isPresent()) {
            EvictionRequest eviction = pod.requests().eviction().get();
            return Optional.of(new SignalRequest(
                    Kind.EVICTION, eviction.id(), eviction.detail(), Instant.ofEpochMilli(eviction.deadline()), false));
        }
        if (pod.deleting() && pod.isActive() && pod.signal().isPresent()) {
            return Optional.of(new SignalRequest(
                    Kind.DELETION, deletionId(grantId), "The pod is being deleted.", Instant.MAX, false));
        }
        return pod.requests()
                .checkpoint()
                .map(request -> new SignalRequest(
                        Kind.CHECKPOINT,
                        request.id(),
                        request.detail(),
                        Instant.ofEpochMilli(request.deadline()),
                        request.closed()));
    }

    static String deletionId(String grantId) {
        return "deleted-" + grantId;
    }

    /** Whether the report shows that this request has had its signal or its result, and so gets no further signal. */
    boolean isAnsweredBy(@Nullable CheckpointReport report) {
        return report != null && report.id().equals(id) && (report.signalled() || report.result() != null);
    }
}
