package dev.berth.operator.usage;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.GpuWorkloadStatusBuilder;
import dev.berth.api.PodUsage;
import dev.berth.api.WorkloadState;
import dev.berth.request.Sizes;
import dev.berth.usage.VramPeak;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Adds what the agents have measured to a workload's totals. The totals and the figures that they include are stored in
 * one write, so nothing is counted twice, whoever restarts.
 */
public final class WorkloadMeter {
    private static final Duration RENEWAL = Duration.ofMinutes(1);

    /** The agents' figures. */
    public interface Readings {
        Optional<PodUsage> of(String node, String podUid);
    }

    private WorkloadMeter() {}

    /** {@code next} is the next status, which still has the totals of {@code previous}. */
    public static GpuWorkloadStatus next(
            GpuWorkloadStatus previous, GpuWorkloadStatus next, Readings readings, Instant now) {
        String at = now.truncatedTo(ChronoUnit.MILLIS).toString();
        // The last pod is settled first: a replacement gets its grant only after that one has left its GPUs.
        GpuWorkloadStatus status = add(next, readings, at);
        GpuWorkloadStatus.Metered last = next.metered();
        if (next.podUid() != null
                && next.node() != null
                && (last == null || !last.podUid().equals(next.podUid()))) {
            GpuWorkloadStatus.Metered fresh =
                    new GpuWorkloadStatus.Metered(next.podUid(), next.node(), next.specHash(), 0, Map.of(), at);
            if (last != null && !Objects.equals(last.specHash(), next.specHash())) {
                status = GpuWorkloadStatusBuilder.builder(status)
                        .peakVramMiB(null)
                        .suggestedVram(null)
                        .build();
            }
            status = add(
                    status.withUsage(null, status.energyJoules(), status.phaseSeconds(), null, fresh), readings, at);
        }
        boolean steady = next.equals(previous)
                && status.mlPhase() != null
                && status.mlPhase() == previous.mlPhase()
                && Objects.equals(status.suggestedVram(), previous.suggestedVram())
                && last != null
                && Duration.between(Instant.parse(last.at()), now).abs().compareTo(RENEWAL) < 0;
        return steady ? previous : status;
    }

    private static GpuWorkloadStatus add(GpuWorkloadStatus status, Readings readings, String at) {
        GpuWorkloadStatus.Metered last = status.metered();
        PodUsage usage =
                last == null ? null : readings.of(last.node(), last.podUid()).orElse(null);
        if (last == null || usage == null) {
            return status.withUsage(null, status.energyJoules(), status.phaseSeconds(), status.adaptive(), last);
        }
        boolean running = last.podUid().equals(status.podUid())
                && (status.state() == WorkloadState.Running || status.state() == WorkloadState.Checkpointing);
        Map<String, Double> seconds = new TreeMap<>(status.phaseSeconds());
        usage.phaseSeconds()
                .forEach((phase, now) -> seconds.put(
                        phase,
                        grown(
                                seconds.getOrDefault(phase, 0.0),
                                last.phaseSeconds().getOrDefault(phase, 0.0),
                                now)));
        boolean moved = usage.energyJoules() != last.energyJoules()
                || !usage.phaseSeconds().equals(last.phaseSeconds());
        return withPeak(status, usage.vram())
                .withUsage(
                        running ? usage.mlPhase() : null,
                        grown(
                                requireNonNullElse(status.energyJoules(), 0.0),
                                last.energyJoules(),
                                usage.energyJoules()),
                        seconds,
                        usage.adaptive(),
                        moved
                                ? new GpuWorkloadStatus.Metered(
                                        last.podUid(),
                                        last.node(),
                                        last.specHash(),
                                        usage.energyJoules(),
                                        usage.phaseSeconds(),
                                        at)
                                : last);
    }

    private static GpuWorkloadStatus withPeak(GpuWorkloadStatus status, @Nullable VramPeak pod) {
        if (pod == null || pod.suggestedMiB() == 0) {
            return status;
        }
        long suggestedMiB = status.suggestedVram() == null ? 0 : Sizes.parseMiB(status.suggestedVram());
        return GpuWorkloadStatusBuilder.builder(status)
                .peakVramMiB(Math.max(requireNonNullElse(status.peakVramMiB(), 0L), pod.peakMiB()))
                .suggestedVram(Sizes.format(Math.max(suggestedMiB, pod.suggestedMiB())))
                .build();
    }

    /** A figure that has fallen started again from zero, because the agent lost its GpuNode and its memory at once. */
    private static double grown(double total, double before, double now) {
        return Math.rint((total + (now >= before ? now - before : now)) * 1000) / 1000;
    }
}
