package dev.berth.operator.usage;

import dev.berth.api.GpuCordons;
import dev.berth.api.GpuNodeHistorySpec;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.usage.UsageStore.Stored;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;

/** One node's meter, the version of its history that is stored, and when to store the next. */
final class NodeHistory {
    private final String name;
    private final UsageStore store;
    private final UsageAttribution attribution;
    private Optional<Stored<GpuNodeHistorySpec>> stored;
    private NodeMeter meter;
    private Optional<GpuNodeRecord> latest = Optional.empty();
    private Instant saveAt = Instant.MAX;

    NodeHistory(
            String name, Optional<Stored<GpuNodeHistorySpec>> stored, UsageStore store, UsageAttribution attribution) {
        this.name = name;
        this.store = store;
        this.attribution = attribution;
        this.stored = stored;
        meter = new NodeMeter(storedSpec(), attribution);
    }

    /** Takes a new version of the GpuNode. A change of its grants is to be stored within {@code delay}. */
    void onChange(GpuNodeRecord node, Instant at, Duration delay) {
        GpuNodeRecord before = latest.orElse(null);
        latest = Optional.of(node);
        boolean cordoned = !GpuCordons.of(node.spec())
                .equals(before == null ? storedSpec().cordons() : GpuCordons.of(before.spec()));
        boolean reshaped = before == null
                || !Objects.equals(
                        before.spec().policyOrDefaults().prices(),
                        node.spec().policyOrDefaults().prices())
                || !before.spec().grants().equals(node.spec().grants())
                || before.status().grants().size() != node.status().grants().size()
                || before.status().unmanagedPods().size()
                        != node.status().unmanagedPods().size()
                || before.status().gpus().size() != node.status().gpus().size()
                || before.status().energy().isEmpty() != node.status().energy().isEmpty();
        // Most versions differ only in their counters, which the next reading will find.
        if (before == null
                || cordoned
                || reshaped
                || !before.status().unmanagedPods().equals(node.status().unmanagedPods())
                || !before.status().grants().equals(node.status().grants())) {
            meter.read(node, at);
        }
        if (cordoned || reshaped) {
            saveBy(cordoned ? Instant.MIN : at.plus(delay));
        }
    }

    void onRemoval(Instant at) {
        latest.ifPresent(node -> meter.read(node, at));
        latest = Optional.empty();
        meter.stop();
        saveBy(Instant.MIN);
    }

    void saveBy(Instant time) {
        saveAt = Comparables.min(saveAt, time);
    }

    /** After a failure it waits until {@code retryAt}, and then stores all that was counted meanwhile. */
    void save(Instant now, Instant retryAt) {
        saveAt = retryAt;
        latest.ifPresentOrElse(node -> meter.read(node, now), meter::stop);
        GpuNodeHistorySpec next = meter.history(now);
        try {
            if (!next.equals(storedSpec())) {
                stored = Optional.of(store.putHistory(name, stored, next));
            }
            meter.saved(next);
            saveAt = Instant.MAX;
        } catch (UsageStore.Conflict e) {
            // The stored history may include some of what was counted here, so counting goes on from its reading.
            stored = store.history(name);
            meter = new NodeMeter(storedSpec(), attribution);
            throw e;
        }
    }

    Instant saveAt() {
        return saveAt;
    }

    NodeMeter meter() {
        return meter;
    }

    /** The stored history, if the node has been removed and all its usage is in the days' records. */
    Optional<Stored<GpuNodeHistorySpec>> settled() {
        return stored.filter(each -> latest.isEmpty()
                && saveAt.equals(Instant.MAX)
                && each.spec().batches().isEmpty());
    }

    private GpuNodeHistorySpec storedSpec() {
        return stored.map(Stored::spec).orElse(GpuNodeHistorySpec.NONE);
    }
}
