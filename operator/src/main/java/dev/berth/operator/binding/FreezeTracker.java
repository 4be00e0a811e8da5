package dev.berth.operator.binding;

import dev.berth.api.Conditions;
import dev.berth.api.FreezeReport;
import dev.berth.api.FreezeRequest;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.cache.QueueTimes;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.OperatorEvent;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Keeps the requests to freeze pods, of which the GpuNodes' specs hold all but the newest, and follows the idle time-outs. */
final class FreezeTracker {
    private final ClusterCache cache;
    private final GangRoles gangs;
    private final EventSink events;

    /** The decisions that the spec does not show yet, by grant ID. An empty one is a thaw. */
    private final Map<String, Optional<FreezeRequest>> assumed = new HashMap<>();

    FreezeTracker(ClusterCache cache, GangRoles gangs, EventSink events) {
        this.cache = cache;
        this.gangs = gangs;
        this.events = events;
    }

    void assume(String grantId, Optional<FreezeRequest> request) {
        assumed.put(grantId, request);
    }

    void forget(String grantId) {
        assumed.remove(grantId);
    }

    /** Works out the grant's part afresh. {@code spec} is the last one that was stored. */
    GrantFreeze update(TrackedGrant grant, Optional<GpuPod> found, Optional<GpuNodeSpec> spec, Instant now) {
        String id = grant.grant().id();
        Optional<FreezeRequest> stored = spec.flatMap(each -> each.freezeOf(id));
        assumed.remove(id, stored);
        Optional<FreezeRequest> request = assumed.getOrDefault(id, stored)
                .map(each -> grant.report()
                                .filter(report -> report.state() == FreezeReport.State.Frozen && report.answers(each))
                                .isPresent()
                        ? each.release()
                        : each);
        if (!request.equals(stored)) {
            assumed.put(id, request);
        }
        Optional<GpuPod> pod = found.filter(each -> !each.gated());
        // A pod that has won its thaw keeps its old idle time until the agent admits it.
        boolean frozen = request.filter(FreezeRequest::released).isPresent()
                || grant.answer().filter(GrantAnswer::frozen).isPresent();
        return new GrantFreeze(
                request,
                pod.filter(each -> each.request().freezes()).flatMap(each -> findObstacle(each, grant)),
                !frozen && idleEnd(grant).filter(end -> !end.isAfter(now)).isPresent());
    }

    /** When the pod passes its idle time-out, if it does no work until then. */
    Optional<Instant> idleEnd(TrackedGrant grant) {
        return grant.answer()
                .map(GrantAnswer::idleSince)
                .flatMap(since -> cache.gpuPod(grant.grant().pod().uid())
                        .filter(GpuPod::live)
                        .flatMap(cache::idleTimeoutOf)
                        .flatMap(timeout -> QueueTimes.parse(since).map(start -> start.plus(timeout))));
    }

    /** Tells the owner of a pod that has just passed its idle time-out. */
    void onChange(@Nullable TrackedGrant old, TrackedGrant next) {
        if (next.freeze().idle()
                && (old == null || !old.freeze().idle())
                && next.report().isEmpty()) {
            events.publish(
                    next.grant().pod(),
                    OperatorEvent.IdleTimeout,
                    "It has done no GPU work since "
                            + next.answer().orElseThrow().idleSince()
                            + ", so it gives up its GPU memory as soon as other work needs it.");
        }
    }

    private Optional<String> findObstacle(GpuPod pod, TrackedGrant grant) {
        String node = grant.node();
        if (gangs.gangOf(pod).isPresent()) {
            return Optional.of("It belongs to a gang.");
        }
        // An init container can use the GPU, and the kubelet can be slow to report a start.
        boolean onGpu = grant.answer().stream()
                .flatMap(answer -> answer.gpus().stream())
                .anyMatch(use -> use.usedMiB() > 0);
        if (pod.phase() != PodRecord.Phase.Running && !onGpu && grant.report().isEmpty()) {
            return Optional.of("It has not started.");
        }
        List<Condition> conditions = cache.gpuNodes()
                .named(node)
                .map(found -> found.status().conditions())
                .orElse(List.of());
        return Conditions.holds(conditions, GpuNodeStatus.FREEZE_PROVEN)
                ? Optional.empty()
                : Conditions.find(conditions, GpuNodeStatus.FREEZE_PROVEN)
                        .map(Condition::getMessage)
                        .or(() -> Optional.of("The agent on " + node + " does not offer freezing."));
    }
}
