package dev.berth.agent.kube.status;

import dev.berth.agent.kube.NodeClient;
import dev.berth.agent.kube.StoredGpuNode;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes the GpuNode's status. Only one write is under way at a time, so that each rests on the outcome of the last. */
public final class StatusWriter {
    private static final Logger LOG = LoggerFactory.getLogger(StatusWriter.class);

    private record Write(
            CompletableFuture<NodeClient.Outcome> outcome, List<GrantAnswer> newAnswers, Duration startedAt) {}

    private final NodeClient client;
    private final WriteSchedule schedule = new WriteSchedule();
    private final List<GrantAnswer> published = new ArrayList<>();
    private @Nullable Write write;
    private boolean awaited;

    public StatusWriter(NodeClient client) {
        this.client = client;
    }

    public boolean isWriting() {
        return write != null;
    }

    /** Notes that something waits for the write that is under way. */
    public void syncAfterWrite() {
        awaited = write != null;
    }

    /** Whether a write has ended that calls for a sync, because it has failed or something waits for it. */
    public boolean needsSync() {
        return write != null
                && write.outcome().isDone()
                && (awaited
                        || write.outcome().isCompletedExceptionally()
                        || write.outcome().join() != NodeClient.Outcome.STORED);
    }

    /**
     * Starts a write if the change is due for one.
     *
     * @param newAnswers the answers in the status that no earlier write has published
     * @return how soon to offer the status again, if a write is still owed
     */
    public Optional<Duration> offer(
            StoredGpuNode node, GpuNodeStatus status, StatusChange change, List<GrantAnswer> newAnswers, Duration now) {
        Optional<Duration> delay = schedule.delay(change, now);
        if (delay.filter(Duration::isZero).isEmpty()) {
            return delay;
        }
        write = new Write(client.write(node, status), newAnswers, now);
        return finishWrite(now)
                .filter(outcome -> outcome != NodeClient.Outcome.STORED)
                .flatMap(_ -> schedule.delay(change, now));
    }

    /**
     * Returns the new answers of the writes that were stored, or may have been. These answers are final. Those of a write
     * that is known to have failed were seen by nobody, and may rest on an outdated status, so they are decided again.
     */
    public List<GrantAnswer> takePublishedAnswers(Duration now) {
        finishWrite(now);
        List<GrantAnswer> answers = List.copyOf(published);
        published.clear();
        return answers;
    }

    private Optional<NodeClient.Outcome> finishWrite(Duration now) {
        Write done = write;
        if (done == null || !done.outcome().isDone()) {
            return Optional.empty();
        }
        write = null;
        awaited = false;
        NodeClient.Outcome outcome = done.outcome()
                .exceptionally(error -> {
                    LOG.error("A write of the status failed", error);
                    return NodeClient.Outcome.UNKNOWN;
                })
                .join();
        if (outcome == NodeClient.Outcome.STORED || outcome == NodeClient.Outcome.UNKNOWN) {
            published.addAll(done.newAnswers());
        }
        if (outcome == NodeClient.Outcome.STORED) {
            schedule.written(done.startedAt());
        } else if (outcome != NodeClient.Outcome.OUTDATED) {
            schedule.failed(now);
        }
        return Optional.of(outcome);
    }
}
