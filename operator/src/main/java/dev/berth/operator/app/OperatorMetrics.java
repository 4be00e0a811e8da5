package dev.berth.operator.app;

import dev.berth.api.Conditions;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.WorkloadState;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.request.Comparables;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Counts what the caches show. Only the leader counts, so a sum over the replicas is right. */
final class OperatorMetrics {
    private static final Duration[] WAIT_BUCKETS = Stream.of(
                    0.1, 0.5, 1.0, 5.0, 30.0, 120.0, 600.0, 3600.0, 21_600.0, 86_400.0)
            .map(seconds -> Duration.ofMillis((long) (seconds * 1000)))
            .toArray(Duration[]::new);

    private record Waiting(GpuPod pod, WaitReason reason) {}

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final ClusterCache cache;
    private final EventLoop loop;
    private volatile long oldestWaitSeconds;
    private final BooleanSupplier leading;
    private final InstantSource clock;
    private final Timer queueWait = Timer.builder("berth.queue.wait")
            .description("From a pod's creation to its grant")
            .serviceLevelObjectives(WAIT_BUCKETS)
            .register(registry);
    private final Counter admissions = Counter.builder("berth.admissions")
            .description("Pods that were granted their GPUs")
            .register(registry);
    private final Counter preemptions = Counter.builder("berth.preemptions")
            .description("Pods that left for a higher priority")
            .register(registry);
    private final MultiGauge depth = MultiGauge.builder("berth.queue.depth")
            .description("Gated pods, by why they wait")
            .register(registry);
    private final MultiGauge workloads = MultiGauge.builder("berth.workloads")
            .description("GpuWorkloads by state")
            .register(registry);

    private final GpuQueueMetrics gpuQueues = new GpuQueueMetrics(registry);

    OperatorMetrics(
            ClusterCache cache,
            EventLoop loop,
            BooleanSupplier leading,
            Supplier<Instant> certificateExpiry,
            InstantSource clock) {
        this.cache = cache;
        this.loop = loop;
        this.leading = leading;
        this.clock = clock;
        Gauge.builder("berth.operator.leader", () -> leading.getAsBoolean() ? 1 : 0)
                .description("1 on the replica that decides")
                .register(registry);
        Gauge.builder(
                        "berth.webhook.certificate.expiry.timestamp.seconds",
                        () -> certificateExpiry.get().getEpochSecond())
                .description("When the certificate being served expires")
                .register(registry);
        Gauge.builder("berth.queue.oldest.seconds", () -> oldestWaitSeconds)
                .description("The longest wait so far of a gated pod that is not rejected")
                .register(registry);
        Gauge.builder(
                        "berth.nodes.unready",
                        () -> cache.gpuNodes().records().stream()
                                .filter(node -> leading.getAsBoolean()
                                        && !Conditions.holds(node.status().conditions(), GpuNodeStatus.READY))
                                .count())
                .description("GpuNodes that are not Ready")
                .register(registry);
        new JvmMemoryMetrics().bindTo(registry);
        cache.pods()
                .listen((before, after) -> before.flatMap(PodRecord::asGpuPod)
                        .filter(_ -> leading.getAsBoolean())
                        .ifPresent(pod -> count(pod, after.flatMap(PodRecord::asGpuPod))));
    }

    synchronized String scrape() {
        List<GpuPod> gated = cache.pods().records().stream()
                .flatMap(pod -> pod.asGpuPod().stream())
                .filter(pod -> pod.gated() && pod.live())
                .toList();
        List<Waiting> waiting = loop.ask(controllers -> gated.stream()
                        .map(pod -> new Waiting(
                                pod,
                                controllers
                                        .whyWaiting(pod.uid())
                                        .orElse(WaitStatus.PENDING)
                                        .reason()))
                        .toList())
                .orElse(List.of());
        oldestWaitSeconds = waiting.stream()
                .filter(each -> each.reason != WaitReason.NoCardFits)
                .mapToLong(each -> waited(each.pod).toSeconds())
                .max()
                .orElse(0);
        report(depth, "reason", WaitReason.values(), waiting.stream().map(Waiting::reason));
        report(
                workloads,
                "state",
                EnumSet.complementOf(EnumSet.of(WorkloadState.Unknown)).toArray(WorkloadState[]::new),
                cache.workloads().records().stream()
                        .flatMap(workload -> Stream.ofNullable(workload.status().state())));
        gpuQueues.report(leading.getAsBoolean() ? cache.queues().records() : List.of());
        return registry.scrape();
    }

    private <E extends Enum<E>> void report(MultiGauge gauge, String label, E[] kinds, Stream<E> seen) {
        Map<E, Long> counts = leading.getAsBoolean()
                ? seen.collect(Collectors.groupingBy(kind -> kind, Collectors.counting()))
                : Map.of();
        gauge.register(
                Stream.of(kinds)
                        .<MultiGauge.Row<?>>map(
                                kind -> MultiGauge.Row.of(Tags.of(label, kind.name()), counts.getOrDefault(kind, 0L)))
                        .toList(),
                true);
    }

    private void count(GpuPod before, Optional<GpuPod> after) {
        if (before.gated() && after.flatMap(GpuPod::pin).isPresent()) {
            admissions.increment();
            queueWait.record(waited(before));
        }
        boolean left = before.live() && after.filter(PodRecord::live).isEmpty();
        if (left
                && before.requests()
                        .eviction()
                        .filter(record -> record.cause() == DisruptionCause.Preempted)
                        .isPresent()) {
            preemptions.increment();
        }
    }

    /** A first pod's age is finer than its creation time, and a replacement's is older. */
    private Duration waited(GpuPod pod) {
        return Duration.between(
                        Comparables.max(pod.lineage().createdAt(), pod.lineage().queuedAt()), clock.instant())
                .abs();
    }
}
