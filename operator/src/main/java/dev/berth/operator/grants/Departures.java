package dev.berth.operator.grants;

import dev.berth.api.Alarm;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.api.RequestedCheckpoint;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.ClusterState;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.state.WorkloadRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Gathers every reason for a pod to step aside, and finds the next step of each such pod. */
final class Departures {
    private static final Duration NOTING_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration AVOID_AFTER_NO_BIND = Duration.ofMinutes(1);

    private final ClusterState state;
    private final Memory memory;
    private final Limits limits;
    private final Stepping stepping;
    private final Drains drains;
    private final Predicate<String> agentSilentOn;
    private final Map<String, DisruptionCause> noted;

    Departures(ClusterState state, Memory memory, Limits limits, Stepping stepping, Predicate<String> agentSilentOn) {
        this.state = state;
        this.memory = memory;
        this.limits = limits;
        this.stepping = stepping;
        this.agentSilentOn = agentSilentOn;
        this.drains = new Drains(state, memory, agentSilentOn);
        this.noted = state.workloads().values().stream()
                .flatMap(workload -> Stream.ofNullable(workload.status().displaced()))
                .collect(Collectors.toMap(
                        GpuWorkloadStatus.Displaced::podUid, GpuWorkloadStatus.Displaced::cause, (first, _) -> first));
    }

    /** {@code newcomers} gives, by the UID of each of the plan's victims, the pod that it makes room for. */
    List<Action> steps(Map<String, PodRecord> newcomers) {
        List<Action> steps = new ArrayList<>();
        Map<PodRef, List<Action.Ask>> asks = new LinkedHashMap<>();
        Map<String, String> requests = openCheckpointRequests();
        for (PodRecord pod : state.pods().values()) {
            Optional<PodRecord> newcomer =
                    Optional.ofNullable(newcomers.get(pod.ref().uid()));
            Optional<Stepping.Want> want = ownReason(pod).or(() -> newcomer.map(Departures::preemptedBy));
            Optional<Alarm> alarm = state.answer(pod).map(GrantAnswer::alarm);
            Optional<Action> checkpoint = Optional.ofNullable(
                            requests.get(pod.ref().uid()))
                    .filter(_ -> want.isEmpty()
                            && alarm.filter(each -> each.cause() != DisruptionCause.MemoryPressure)
                                    .isEmpty())
                    .flatMap(id -> stepping.askToCheckpoint(pod, id));
            if (checkpoint.isEmpty()
                    && want.isEmpty()
                    && alarm.isEmpty()
                    && pod.displacement().isEmpty()) {
                continue;
            }
            checkpoint.or(() -> stepping.next(pod, want, alarm, progress(pod))).ifPresent(step -> {
                if (step instanceof Action.Ask ask && ask.record().cause() == DisruptionCause.Preempted) {
                    asks.computeIfAbsent(newcomer.orElseThrow().ref(), _ -> new ArrayList<>())
                            .add(ask);
                } else {
                    steps.add(step);
                }
            });
        }
        asks.forEach((newcomer, victims) -> steps.add(new Action.Preempt(newcomer, victims)));
        return steps;
    }

    /** By pod UID. A request is open until the status repeats its ID, and reaches only the workload's own pod. */
    private Map<String, String> openCheckpointRequests() {
        Map<String, String> requests = new HashMap<>();
        for (WorkloadRecord workload : state.workloads().values()) {
            String podUid = workload.status().podUid();
            RequestedCheckpoint served = workload.status().checkpoint();
            if (podUid != null) {
                workload.checkpointRequest()
                        .filter(id -> id.startsWith(RequestedCheckpoint.id(podUid, ""))
                                && (served == null || !served.id().equals(id)))
                        .ifPresent(id -> requests.put(podUid, id));
            }
        }
        return requests;
    }

    private static Stepping.Want preemptedBy(PodRecord newcomer) {
        return new Stepping.Want(
                DisruptionCause.Preempted,
                "Preempted by " + newcomer.ref().qualifiedName() + " (priority "
                        + newcomer.berth().orElseThrow().rank().priority() + ").");
    }

    private Optional<Stepping.Want> ownReason(PodRecord pod) {
        if (pod.pin().isEmpty() || pod.ended()) {
            return Optional.empty();
        }
        if (state.creator(pod).filter(WorkloadRecord::suspended).isPresent()) {
            return Optional.of(new Stepping.Want(DisruptionCause.Suspended, "Suspended by spec.suspend."));
        }
        return unschedulable(pod, pod.berth().orElseThrow(), pod.pin().get().node())
                .or(() -> drains.want(pod));
    }

    /** A pin cannot be undone, so the only way to another node is a new pod. */
    private Optional<Stepping.Want> unschedulable(PodRecord pod, BerthPod berth, String node) {
        boolean stuck = pod.boundTo().isEmpty()
                && berth.recreated()
                && berth.health().unschedulable().isPresent()
                && memory.outlasts(limits.bindTimeout(), "unbound", pod.ref().uid());
        if (!stuck) {
            return Optional.empty();
        }
        memory.couldNotBind(berth.owner().orElseThrow().uid(), pod.ref().uid());
        memory.avoid(
                berth.owner().orElseThrow().uid(),
                node,
                "the scheduler could not place the last pod there",
                AVOID_AFTER_NO_BIND);
        return Optional.of(new Stepping.Want(
                DisruptionCause.Unschedulable, "Replaced, because the scheduler could not place it on " + node + "."));
    }

    private Stepping.Progress progress(PodRecord pod) {
        String uid = pod.ref().uid();
        return new Stepping.Progress(
                state.answer(pod).map(GrantAnswer::checkpoint),
                pod.pin().filter(pin -> agentSilentOn.test(pin.node())).isPresent(),
                pod.displacement()
                                .filter(record -> record.cause() == noted.get(uid))
                                .isPresent()
                        || (pod.displacement().isPresent() && memory.outlasts(NOTING_TIMEOUT, "unnoted", uid)));
    }
}
