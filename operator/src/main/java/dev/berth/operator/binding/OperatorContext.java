package dev.berth.operator.binding;

import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.client.ApiServer;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.PodWriter;
import java.time.InstantSource;
import java.util.function.Supplier;

/**
 * What every controller works with.
 *
 * @param ids supplies identifiers that were never used before
 */
public record OperatorContext(
        ClusterCache cache,
        ApiServer api,
        EventSink events,
        SchedulerConfig config,
        Supplier<String> ids,
        InstantSource clock) {
    public PodWriter pods() {
        return new PodWriter(api, cache);
    }
}
