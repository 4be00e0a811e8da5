package dev.berth.operator.cache;

import dev.berth.api.GpuWorkload;
import dev.berth.api.PodAnnotation;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** The age by which an object is queued. A creation time has whole seconds only, so the webhook stamps a finer one. */
public final class QueueTimes {
    private QueueTimes() {}

    /** A GpuWorkload's stamp can be edited, so it counts only while it agrees with the creation time. */
    public static Instant of(GpuWorkload workload) {
        Instant created = Instant.parse(workload.getMetadata().getCreationTimestamp());
        return stamped(workload.getMetadata())
                .filter(stamp -> Duration.between(created, stamp).abs().toSeconds() < 2)
                .orElse(created);
    }

    static Optional<Instant> stamped(ObjectMeta meta) {
        return PodAnnotation.QUEUED_AT.in(meta.getAnnotations()).flatMap(QueueTimes::parse);
    }

    public static Optional<Instant> parse(String text) {
        try {
            return Optional.of(Instant.parse(text));
        } catch (DateTimeException e) {
            return Optional.empty();
        }
    }
}
