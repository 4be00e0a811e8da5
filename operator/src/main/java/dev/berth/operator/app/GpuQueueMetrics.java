package dev.berth.operator.app;

import dev.berth.operator.cache.QueueRecord;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;

/** One series for each GpuQueue and figure, from its spec and its status. */
final class GpuQueueMetrics {
    /** A queue that states no guarantee or limit has no series for it. */
    private record Figure(MultiGauge gauge, Function<QueueRecord, Optional<? extends Number>> value) {}

    private final List<Figure> figures;

    GpuQueueMetrics(MeterRegistry registry) {
        BiFunction<String, String, MultiGauge> gauge =
                (name, description) -> MultiGauge.builder("berth.gpuqueue." + name)
                        .description(description)
                        .register(registry);
        figures = List.of(
                new Figure(
                        gauge.apply("used.gpus", "The GPUs that the queue and its children hold"),
                        queue -> Optional.of(queue.status().usedGpus())),
                new Figure(
                        gauge.apply("fair.share.gpus", "The queue's fair share"),
                        queue -> Optional.of(queue.status().fairShareGpus())),
                new Figure(
                        gauge.apply("guarantee.gpus", "The guarantee that the queue states"),
                        queue -> Optional.ofNullable(queue.spec().guarantee())),
                new Figure(
                        gauge.apply("limit.gpus", "The limit that the queue states"),
                        queue -> Optional.ofNullable(queue.spec().limit())),
                new Figure(
                        gauge.apply("recently.borrowed.gpus", "The queue's recent use beyond its guarantee"),
                        queue -> Optional.of(queue.status().recentlyBorrowedGpus())),
                new Figure(
                        gauge.apply("waiting.pods", "The queue's pods that wait for a grant"),
                        queue -> Optional.of(queue.status().waiting())));
    }

    /** Replaces all the series, so that those of a deleted queue end. */
    void report(Collection<QueueRecord> queues) {
        figures.forEach(figure -> figure.gauge.register(
                queues.stream()
                        .<MultiGauge.Row<?>>flatMap(queue -> figure.value.apply(queue).stream()
                                .map(value -> MultiGauge.Row.of(
                                        Tags.of(
                                                "queue",
                                                queue.name(),
                                                "parent",
                                                Objects.toString(queue.spec().parent(), "")),
                                        value)))
                        .toList(),
                true));
    }
}
