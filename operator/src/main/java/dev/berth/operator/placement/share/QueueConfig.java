package dev.berth.operator.placement.share;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/**
 * A GpuQueue's spec, after it has been checked.
 *
 * @param models by the model's name as it was typed
 */
public record QueueConfig(
        String name,
        Optional<String> parent,
        Bounds bounds,
        double weight,
        Map<String, Bounds> models,
        Optional<Duration> minRuntime) {

    /** The name of the queue that holds the namespaces which are in no GpuQueue. */
    public static final String IMPLICIT = "";

    /** A guarantee and a limit, in {@link MicroGpus}. */
    public record Bounds(Optional<Long> guarantee, Optional<Long> limit) {
        public static final Bounds NONE = new Bounds(Optional.empty(), Optional.empty());
    }

    public QueueConfig withoutParent() {
        return new QueueConfig(name, Optional.empty(), bounds, weight, models, minRuntime);
    }

    public static QueueConfig of(String name, Bounds bounds) {
        return new QueueConfig(name, Optional.empty(), bounds, 1, Map.of(), Optional.empty());
    }
}
