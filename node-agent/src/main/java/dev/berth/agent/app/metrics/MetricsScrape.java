package dev.berth.agent.app.metrics;

import dev.berth.agent.cpu.SchedulerCounts;
import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.gpu.XidEvent;
import dev.berth.api.GpuEnergy;
import dev.berth.api.GpuFault;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.MlPhase;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.api.RecoveryAction;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Builds the answer to one scrape. Each scrape has a registry of its own, so that no series outlives its pod or its
 * GPU.
 */
public final class MetricsScrape {
    private static final double MIB = 1 << 20;
    private static final Map<String, AgentEvent> CHECKPOINT_OUTCOMES = Map.of(
            "signalled", AgentEvent.CheckpointSignalled,
            "acknowledged", AgentEvent.CheckpointAcknowledged,
            "no_handler", AgentEvent.NoCheckpointHandler,
            "failed", AgentEvent.CheckpointSignalFailed);

    private record PodGpus(PodRef pod, List<GrantAnswer.Use> gpus) {}

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

    public MetricsScrape(MetricsStore.Copy readings, SchedulerCounts scheduler) {
        scheduler(scheduler);
        GpuNodeStatus status = readings.status();
        status.gpus().forEach(gpu -> gpu(gpu, readings.xids()));
        // A pod that is created again under its name can have a grant while the previous pod's memory is still booked.
        Stream.concat(
                        status.grants().stream()
                                .filter(GrantAnswer::accepted)
                                .map(grant -> new PodGpus(grant.pod(), grant.gpus())),
                        status.unmanagedPods().stream().map(found -> new PodGpus(found.pod(), found.gpus())))
                .collect(Collectors.groupingBy(held -> Tags.of(
                        "namespace", held.pod().namespace(), "pod", held.pod().name())))
                .forEach((tags, grants) -> pod(tags, grants, status.pods()));
        status.grants().stream()
                .filter(GrantAnswer::accepted)
                .collect(Collectors.toMap(
                        grant -> Tags.of(
                                "namespace",
                                grant.pod().namespace(),
                                "pod",
                                grant.pod().name()),
                        grant -> grant,
                        (_, later) -> later))
                .forEach(this::freezing);
        for (MlPhase phase : MlPhase.values()) {
            counter(
                    "berth.phase.transitions",
                    Tags.of("phase", phase.name()),
                    readings.transitions().getOrDefault(phase, 0L));
        }
        CHECKPOINT_OUTCOMES.forEach((outcome, event) -> counter(
                "berth.checkpoints",
                Tags.of("outcome", outcome),
                readings.events().getOrDefault(event, 0L)));
        // It has no labels, so that it exists before the first overrun and an alert can see that one.
        counter("berth.overruns", Tags.empty(), readings.events().getOrDefault(AgentEvent.VramOverrun, 0L));
    }

    public String text() {
        try {
            return registry.scrape();
        } finally {
            registry.close();
        }
    }

    private void gpu(GpuStatus gpu, Map<XidEvent, Long> xids) {
        Tags tags = Tags.of("gpu", Integer.toString(gpu.index()), "uuid", gpu.uuid(), "model", gpu.model());
        gauge("berth.gpu.memory.usable.bytes", tags, gpu.usableMiB() * MIB);
        gauge("berth.gpu.memory.granted.bytes", tags, gpu.grantedMiB() * MIB);
        gauge("berth.gpu.memory.used.bytes", tags, gpu.usedMiB() * MIB);
        gauge("berth.gpu.memory.foreign.bytes", tags, gpu.otherMiB() * MIB);
        // The label leaves out the PIDs and counts in the reason, because each value would make a new series.
        String reason = gpu.available() ? "" : gpu.reasonCode().orElse("");
        gauge("berth.gpu.unavailable", tags.and("reason", reason), gpu.available() ? 0 : 1);
        RecoveryAction action =
                Optional.ofNullable(gpu.fault()).map(GpuFault::action).orElse(RecoveryAction.None);
        gauge("berth.gpu.recovery.action", tags.and("action", action.name()), action == RecoveryAction.None ? 0 : 1);
        xids.forEach((xid, count) -> {
            if (xid.uuid().equals(gpu.uuid())) {
                counter("berth.gpu.xid.errors", tags.and("xid", Long.toString(xid.code())), count);
            }
        });
        Optional.ofNullable(gpu.energy())
                .map(GpuEnergy::powerW)
                .ifPresent(power -> gauge("berth.gpu.power.watts", tags, power));
        Optional.ofNullable(gpu.utilizationPercent())
                .ifPresent(percent -> gauge("berth.gpu.utilization.ratio", tags, percent / 100.0));
        Optional.ofNullable(gpu.energyJoules()).ifPresent(joules -> counter("berth.gpu.energy.joules", tags, joules));
    }

    private void pod(Tags tags, List<PodGpus> grants, List<PodUsage> usages) {
        List<GrantAnswer.Use> uses =
                grants.stream().flatMap(grant -> grant.gpus().stream()).toList();
        gauge(
                "berth.pod.memory.granted.bytes",
                tags,
                uses.stream().mapToLong(GrantAnswer.Use::vramMiB).sum() * MIB);
        gauge(
                "berth.pod.memory.used.bytes",
                tags,
                uses.stream().mapToLong(GrantAnswer.Use::usedMiB).sum() * MIB);
        usages.stream()
                .filter(usage -> usage.pod().uid().equals(grants.getLast().pod().uid()))
                .findFirst()
                .ifPresent(usage -> {
                    counter("berth.pod.energy.joules", tags, usage.energyJoules());
                    Optional.ofNullable(usage.utilizationPercent())
                            .ifPresent(percent -> gauge("berth.pod.gpu.utilization.ratio", tags, percent / 100.0));
                    Optional.ofNullable(usage.vram())
                            .ifPresent(vram -> gauge("berth.pod.memory.peak.bytes", tags, vram.peakMiB() * MIB));
                    Optional.ofNullable(usage.mlPhase())
                            .ifPresent(phase -> gauge("berth.pod.phase", tags.and("phase", phase.name()), 1));
                });
    }

    private void freezing(Tags tags, GrantAnswer grant) {
        gauge("berth.pod.frozen", tags, grant.frozen() ? 1 : 0);
        Optional.ofNullable(grant.idleSince())
                .ifPresent(since -> gauge("berth.pod.idle.since.timestamp.seconds", tags, (double)
                        Instant.parse(since).getEpochSecond()));
    }

    private void scheduler(SchedulerCounts counts) {
        for (SchedulerCounts.Count count : SchedulerCounts.Count.values()) {
            counter("berth.cpu.scheduler." + count.name().toLowerCase(Locale.ROOT), Tags.empty(), (double)
                    counts.of(count));
        }
        for (MlPhase phase : MlPhase.values()) {
            waits(phase.name(), counts.of(phase));
        }
        waits("", counts.otherWaits());
    }

    private void waits(String phase, SchedulerCounts.Waits waits) {
        counter("berth.cpu.scheduler.waits", Tags.of("phase", phase), (double) waits.count());
        counter(
                "berth.cpu.scheduler.wait.seconds",
                Tags.of("phase", phase),
                waits.total().toNanos() / 1e9);
    }

    private void gauge(String name, Tags tags, double value) {
        Gauge.builder(name, () -> value).tags(tags).register(registry);
    }

    private void counter(String name, Tags tags, double value) {
        registry.counter(name, tags).increment(value);
    }
}
