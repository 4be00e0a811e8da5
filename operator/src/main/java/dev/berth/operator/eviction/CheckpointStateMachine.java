package dev.berth.operator.eviction;

import dev.berth.api.CheckpointReport;
import dev.berth.api.CheckpointRequest;
import dev.berth.api.DisruptionCause;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.cache.QueueTimes;
import dev.berth.operator.workload.jobs.JobAccounting;
import java.time.Instant;
import java.util.Optional;

/** Decides the next step for a running pod that is to stay: request a checkpoint, close the request, and clear it. */
final class CheckpointStateMachine {
    private final SchedulerConfig config;

    CheckpointStateMachine(SchedulerConfig config) {
        this.config = config;
    }

    EvictionStep next(EvictionFacts facts, Instant now) {
        return facts.pod()
                .requests()
                .checkpoint()
                .map(request -> follow(facts, request, now))
                .orElseGet(() -> begin(facts, now));
    }

    /** The grace runs from the signal if that came late, but a node's wrong clock can at most double it. */
    Instant graceEnds(EvictionFacts facts, String id, long deadline) {
        long grace = config.checkpointGrace(facts.pod()).toMillis();
        long fromSignal = facts.report(id)
                .map(CheckpointReport::signalledAt)
                .flatMap(QueueTimes::parse)
                .map(at -> at.toEpochMilli() + grace)
                .orElse(0L);
        return Instant.ofEpochMilli(Math.clamp(fromSignal, deadline, deadline + grace));
    }

    /** A request takes the ID of what asked for it, so that the pod is signalled once however often it is written. */
    private EvictionStep begin(EvictionFacts facts, Instant now) {
        GpuPod pod = facts.pod();
        if (!pod.namesSignal() || pod.boundTo().isEmpty()) {
            return EvictionStep.NOTHING;
        }
        // An emergency signal cannot wait for the rest of a gang, and one rank's signal could end the others
        // unrecorded.
        return facts.alarm()
                .filter(alarm -> facts.gang().isEmpty()
                        && alarm.cause() == DisruptionCause.MemoryPressure
                        && facts.report(alarm.id())
                                .map(CheckpointReport::result)
                                .isEmpty())
                .map(alarm -> request(pod, alarm.id(), alarm.cause(), alarm.detail(), now))
                .or(() -> facts.checkpointWanted()
                        .filter(id -> facts.report(id).isEmpty() && pod.phase() == PodRecord.Phase.Running)
                        .map(id ->
                                request(pod, id, DisruptionCause.CheckpointRequested, "Asked for a checkpoint.", now)))
                .orElse(EvictionStep.NOTHING);
    }

    private EvictionStep follow(EvictionFacts facts, CheckpointRequest request, Instant now) {
        GpuPod pod = facts.pod();
        Optional<CheckpointReport> report = facts.report(request.id());
        if (!pod.namesSignal()
                || (request.closed() && pod.boundTo().isEmpty())
                || report.filter(CheckpointReport::resolved).isPresent()) {
            return new EvictionStep.Clear();
        }
        if (report.map(CheckpointReport::result).isPresent() && pod.health().restarts() > request.restarts()) {
            // The container exited on the signal and runs again. A Job would count that restart against its limit.
            return pod.lineage().isDetached()
                    ? new EvictionStep.Delete(
                            config.terminationGrace(pod).plus(config.checkpointGrace(pod)),
                            "It exited on its checkpoint signal, and its replacement goes on.")
                    : new EvictionStep.Clear();
        }
        if (request.closed()) {
            return EvictionStep.NOTHING;
        }
        boolean unsent = report.map(CheckpointReport::signalledAt).isEmpty();
        if (unsent && request.cause() == DisruptionCause.MemoryPressure) {
            // The agent raises its alarm early and holds the signal back, so the request lasts as long as the alarm.
            return facts.alarm()
                            .filter(alarm -> alarm.id().equals(request.id()))
                            .isPresent()
                    ? EvictionStep.NOTHING
                    : new EvictionStep.Close(request.close());
        }
        Instant deadline = graceEnds(facts, request.id(), request.deadline());
        return (unsent && report.isPresent()) || !now.isBefore(deadline)
                ? new EvictionStep.Close(request.close())
                : new EvictionStep.WaitUntil(deadline);
    }

    private EvictionStep request(GpuPod pod, String id, DisruptionCause cause, String detail, Instant now) {
        return new EvictionStep.RequestCheckpoint(new CheckpointRequest(
                id,
                cause,
                detail,
                now.plus(config.checkpointGrace(pod)).toEpochMilli(),
                false,
                JobAccounting.needsHiding(pod),
                pod.health().restarts()));
    }
}
