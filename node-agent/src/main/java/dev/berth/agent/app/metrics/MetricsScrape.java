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
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Builds the answer to one scrape from the latest status, so that no series outlives its pod or its GPU. */
public final class MetricsScrape {
    private static final double MIB = 1 << 20;
    private static final Map<String, AgentEvent> CHECKPOINT_OUTCOMES = Map.of(
            "signalled", AgentEvent.CheckpointSignalled,
            "acknowledged", AgentEvent.CheckpointAcknowledged,
            "no_handler", AgentEvent.NoCheckpointHandler,
            "failed", AgentEvent.CheckpointSignalFailed);

    private record PodGpus(PodRef pod, List<GrantAnswer.Use> gpus) {}

    private final Map<String, Map<Labels, Double>> gauges = new HashMap<>();
    private final Map<String, Map<Labels, Double>> counters = new HashMap<>();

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
                .collect(Collectors.groupingBy(held -> Labels.of(
                        "namespace", held.pod().namespace(), "pod", held.pod().name())))
                .forEach((labels, grants) -> pod(labels, grants, status.pods()));
        status.grants().stream()
                .filter(GrantAnswer::accepted)
                .collect(Collectors.toMap(
                        grant -> Labels.of(
                                "namespace",
                                grant.pod().namespace(),
                                "pod",
                                grant.pod().name()),
                        grant -> grant,
                        (_, later) -> later))
                .forEach(this::freezing);
        for (MlPhase phase : MlPhase.values()) {
            counter(
                    "berth_phase_transitions",
                    Labels.of("phase", phase.name()),
                    readings.transitions().getOrDefault(phase, 0L));
        }
        CHECKPOINT_OUTCOMES.forEach((outcome, event) -> counter(
                "berth_checkpoints",
                Labels.of("outcome", outcome),
                readings.events().getOrDefault(event, 0L)));
        // It has no labels, so that it exists before the first overrun and an alert can see that one.
        counter("berth_overruns", Labels.EMPTY, readings.events().getOrDefault(AgentEvent.VramOverrun, 0L));
    }

    public String text() {
        List<MetricSnapshot> metrics = new ArrayList<>();
        gauges.forEach((name, series) -> {
            GaugeSnapshot.Builder metric = GaugeSnapshot.builder().name(name);
            series.forEach((labels, value) -> metric.dataPoint(new GaugeDataPointSnapshot(value, labels, null, 0)));
            metrics.add(metric.build());
        });
        counters.forEach((name, series) -> {
            CounterSnapshot.Builder metric = CounterSnapshot.builder().name(name);
            series.forEach((labels, value) -> metric.dataPoint(new CounterDataPointSnapshot(value, labels, null, 0)));
            metrics.add(metric.build());
        });
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        try {
            PrometheusTextFormatWriter.create().write(text, new MetricSnapshots(metrics));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return text.toString(StandardCharsets.UTF_8);
    }

    private void gpu(GpuStatus gpu, Map<XidEvent, Long> xids) {
        Labels labels = Labels.of("gpu", Integer.toString(gpu.index()), "uuid", gpu.uuid(), "model", gpu.model());
        gauge("berth_gpu_memory_usable_bytes", labels, gpu.usableMiB() * MIB);
        gauge("berth_gpu_memory_granted_bytes", labels, gpu.grantedMiB() * MIB);
        gauge("berth_gpu_memory_used_bytes", labels, gpu.usedMiB() * MIB);
        gauge("berth_gpu_memory_foreign_bytes", labels, gpu.otherMiB() * MIB);
        // The label leaves out the PIDs and counts in the reason, because each value would make a new series.
        String reason = gpu.available() ? "" : gpu.reasonCode().orElse("");
        gauge("berth_gpu_unavailable", labels.add("reason", reason), gpu.available() ? 0 : 1);
        RecoveryAction action =
                Optional.ofNullable(gpu.fault()).map(GpuFault::action).orElse(RecoveryAction.None);
        gauge("berth_gpu_recovery_action", labels.add("action", action.name()), action == RecoveryAction.None ? 0 : 1);
        xids.forEach((xid, count) -> {
            if (xid.uuid().equals(gpu.uuid())) {
                counter("berth_gpu_xid_errors", labels.add("xid", Long.toString(xid.code())), count);
            }
        });
        Optional.ofNullable(gpu.energy())
                .map(GpuEnergy::powerW)
                .ifPresent(power -> gauge("berth_gpu_power_watts", labels, power));
        Optional.ofNullable(gpu.utilizationPercent())
                .ifPresent(percent -> gauge("berth_gpu_utilization_ratio", labels, percent / 100.0));
        Optional.ofNullable(gpu.energyJoules()).ifPresent(joules -> counter("berth_gpu_energy_joules", labels, joules));
    }

    private void pod(Labels labels, List<PodGpus> grants, List<PodUsage> usages) {
        List<GrantAnswer.Use> uses =
                grants.stream().flatMap(grant -> grant.gpus().stream()).toList();
        gauge(
                "berth_pod_memory_granted_bytes",
                labels,
                uses.stream().mapToLong(GrantAnswer.Use::vramMiB).sum() * MIB);
        gauge(
                "berth_pod_memory_used_bytes",
                labels,
                uses.stream().mapToLong(GrantAnswer.Use::usedMiB).sum() * MIB);
        usages.stream()
                .filter(usage -> usage.pod().uid().equals(grants.getLast().pod().uid()))
                .findFirst()
                .ifPresent(usage -> {
                    counter("berth_pod_energy_joules", labels, usage.energyJoules());
                    Optional.ofNullable(usage.utilizationPercent())
                            .ifPresent(percent -> gauge("berth_pod_gpu_utilization_ratio", labels, percent / 100.0));
                    Optional.ofNullable(usage.vram())
                            .ifPresent(vram -> gauge("berth_pod_memory_peak_bytes", labels, vram.peakMiB() * MIB));
                    Optional.ofNullable(usage.mlPhase())
                            .ifPresent(phase -> gauge("berth_pod_phase", labels.add("phase", phase.name()), 1));
                });
    }

    private void freezing(Labels labels, GrantAnswer grant) {
        gauge("berth_pod_frozen", labels, grant.frozen() ? 1 : 0);
        Optional.ofNullable(grant.idleSince())
                .ifPresent(since -> gauge("berth_pod_idle_since_timestamp_seconds", labels, (double)
                        Instant.parse(since).getEpochSecond()));
    }

    private void scheduler(SchedulerCounts counts) {
        for (SchedulerCounts.Count count : SchedulerCounts.Count.values()) {
            counter("berth_cpu_scheduler_" + count.name().toLowerCase(Locale.ROOT), Labels.EMPTY, (double)
                    counts.of(count));
        }
        for (MlPhase phase : MlPhase.values()) {
            waits(phase.name(), counts.of(phase));
        }
        waits("", counts.otherWaits());
    }

    private void waits(String phase, SchedulerCounts.Waits waits) {
        counter("berth_cpu_scheduler_waits", Labels.of("phase", phase), (double) waits.count());
        counter(
                "berth_cpu_scheduler_wait_seconds",
                Labels.of("phase", phase),
                waits.total().toNanos() / 1e9);
    }

    private void gauge(String name, Labels labels, double value) {
        gauges.computeIfAbsent(name, _ -> new HashMap<>()).put(labels, value);
    }

    private void counter(String name, Labels labels, double value) {
        counters.computeIfAbsent(name, _ -> new HashMap<>()).put(labels, value);
    }
}
