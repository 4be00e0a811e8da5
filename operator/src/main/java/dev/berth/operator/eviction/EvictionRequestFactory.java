package dev.berth.operator.eviction;

import dev.berth.api.Alarm;
import dev.berth.api.EvictionRequest;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.workload.jobs.JobAccounting;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Supplier;

/** Makes eviction requests. One that replaces an earlier request keeps its ID, so the pod is not signalled twice. */
final class EvictionRequestFactory {
    private final SchedulerConfig config;
    private final Supplier<String> ids;

    EvictionRequestFactory(SchedulerConfig config, Supplier<String> ids) {
        this.config = config;
        this.ids = ids;
    }

    EvictionRequest forReason(GpuPod pod, EvictionReason reason, Instant now) {
        Optional<EvictionRequest> earlier = pod.requests().eviction();
        return new EvictionRequest(
                earlier.map(EvictionRequest::id).orElseGet(ids),
                reason.cause(),
                reason.detail(),
                earlier.map(EvictionRequest::deadline)
                        .orElse(now.plus(config.checkpointGrace(pod)).toEpochMilli()),
                JobAccounting.needsHiding(pod));
    }

    EvictionRequest forAlarm(GpuPod pod, Alarm alarm, Instant deadline) {
        return new EvictionRequest(
                pod.requests().eviction().map(EvictionRequest::id).orElse(alarm.id()),
                alarm.cause(),
                alarm.detail(),
                deadline.toEpochMilli(),
                JobAccounting.needsHiding(pod));
    }
}
