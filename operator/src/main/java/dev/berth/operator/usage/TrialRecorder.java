package dev.berth.operator.usage;

import dev.berth.api.ClusterGpuUsageSpec;
import dev.berth.api.SharingEstimate;
import dev.berth.operator.cache.GpuNodeRecord;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps each day's highest {@link SharingEstimate}s in that day's record. It is used from the {@link UsageRecorder}'s thread only. */
public final class TrialRecorder {
    private static final Logger LOG = LoggerFactory.getLogger(TrialRecorder.class);
    private static final Duration INTERVAL = Duration.ofSeconds(10);

    private final UsageStore store;
    private final SharingEstimator estimator;
    private Instant estimatedAt = Instant.EPOCH;
    private LocalDate day = LocalDate.MIN;
    private List<SharingEstimate> highest = List.of();
    private List<SharingEstimate> stored = List.of();

    public TrialRecorder(UsageStore store, SharingEstimator estimator) {
        this.store = store;
        this.estimator = estimator;
    }

    /** Makes an estimate if one is due, and writes only when a figure has risen. */
    public void step(Collection<GpuNodeRecord> nodes, Instant now) {
        if (Duration.between(estimatedAt, now).abs().compareTo(INTERVAL) < 0) {
            return;
        }
        estimatedAt = now;
        LocalDate today = LocalDate.ofInstant(now, ZoneOffset.UTC);
        if (!today.equals(day)) {
            day = today;
            highest = List.of();
            stored = List.of();
        }
        try {
            highest = SharingEstimate.highest(Stream.concat(highest.stream(), estimator.estimate(nodes).stream()));
            if (!highest.equals(stored)) {
                save();
            }
        } catch (RuntimeException e) {
            LOG.warn("Cannot record what sharing would save, and will try again: {}", e.toString());
        }
    }

    private void save() {
        Optional<UsageStore.Stored<ClusterGpuUsageSpec>> record = store.day(day);
        ClusterGpuUsageSpec before = record.map(UsageStore.Stored::spec).orElse(ClusterGpuUsageSpec.NONE);
        highest = SharingEstimate.highest(Stream.concat(highest.stream(), before.trial().stream()));
        if (!highest.equals(before.trial())) {
            store.putDay(day, record, new ClusterGpuUsageSpec(before.rows(), before.included(), highest), true);
        }
        stored = highest;
    }
}
