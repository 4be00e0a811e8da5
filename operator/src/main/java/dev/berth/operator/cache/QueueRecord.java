package dev.berth.operator.cache;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuQueue;
import dev.berth.api.GpuQueueSpec;
import dev.berth.api.GpuQueueStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.Instant;
import java.util.Optional;

/** A GpuQueue. */
public record QueueRecord(
        String name,
        String uid,
        String resourceVersion,
        long generation,
        Instant createdAt,
        GpuQueueSpec spec,
        GpuQueueStatus status) {
    /** An object that is only being admitted has no UID and no creation time yet, and counts as the youngest. */
    public static QueueRecord read(GpuQueue queue) {
        ObjectMeta meta = queue.getMetadata();
        return new QueueRecord(
                requireNonNullElse(meta.getName(), ""),
                requireNonNullElse(meta.getUid(), ""),
                requireNonNullElse(meta.getResourceVersion(), ""),
                requireNonNullElse(meta.getGeneration(), 0L),
                Optional.ofNullable(meta.getCreationTimestamp())
                        .map(Instant::parse)
                        .orElse(Instant.MAX),
                queue.getSpec(),
                requireNonNullElse(queue.getStatus(), GpuQueueStatus.NONE));
    }
}
