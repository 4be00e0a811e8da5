package dev.berth.operator.gang;

import dev.berth.operator.binding.GangRoles;
import dev.berth.operator.binding.GrantState;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.binding.TrackedGrant;
import dev.berth.operator.cache.BudgetRecord;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GangRef;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.queue.Backoffs;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.operator.scheduler.Scheduler;
import dev.berth.operator.workload.ExitTracker;
import dev.berth.request.Durations;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One gang. It decides which pods are queued and when they may be ungated, and it gives up a start that takes too long. */
public final class Gang {
    private static final Duration CONFIRM_TIMEOUT = Duration.ofSeconds(20);
    private static final Duration CONFIRM_TIMEOUT_PER_POD = Duration.ofMillis(100);

    /** In a larger gang the message has no count, because each new pod would rewrite every status. */
    private static final int LARGEST_COUNTED = 16;

    /** What all gangs work with. */
    record Services(
            OperatorContext context, GrantTracker grants, ExitTracker exits, Scheduler scheduler, Backoffs backoffs) {}

    private final String key;
    private final Services services;
    private final GrantTracker grants;
    private final GangEntries entries;
    private final LostMembers lost;

    /** The gated pods that nothing else keeps out of the queue, by UID. */
    final Map<String, PendingWorkload> offered = new HashMap<>();

    private GangMembers members = new GangMembers(List.of(), List.of(), 0, List.of(), Integer.MAX_VALUE);
    private Optional<WaitStatus> waitReason = Optional.empty();
    private Optional<Instant> confirmBy = Optional.empty();
    private Optional<Instant> startBy = Optional.empty();

    /** The UIDs of the pods that must leave because the gang did not start in time. */
    private Set<String> givingUp = Set.of();

    private boolean broken;

    Gang(String key, Services services) {
        this.key = key;
        this.services = services;
        this.grants = services.grants;
        this.entries = new GangEntries(key, services.context.cache(), services.scheduler, grants);
        this.lost = new LostMembers(services.context.cache(), services.exits);
    }

    /** Whether fewer pods run, or are about to leave, than its minimum. */
    public boolean isBroken() {
        return broken;
    }

    /** A member that was only asked to checkpoint, has exited instead of going on, and has not been replaced yet. */
    public Optional<GpuPod> findExitedOnSignal() {
        return lost.findExitedOnSignal();
    }

    public boolean hasGivenUp(GpuPod pod) {
        return givingUp.contains(pod.uid());
    }

    /** Whether Berth may end all these pods together, which their owners and their disruption budgets must allow. */
    public boolean mayStop(List<GpuPod> pods) {
        ClusterCache cache = services.context.cache();
        Map<BudgetRecord, Long> drawn = pods.stream()
                .filter(pod -> pod.live() && pod.health().ready())
                .flatMap(pod -> cache.budgetsOver(pod).stream())
                .collect(Collectors.groupingBy(budget -> budget, Collectors.counting()));
        return pods.stream().allMatch(pod -> cache.isRecreated(pod) || cache.isPreemptible(pod))
                && drawn.entrySet().stream()
                        .allMatch(draw -> draw.getValue() <= draw.getKey().disruptionsAllowed());
    }

    Optional<Instant> nextDue() {
        return Stream.concat(confirmBy.stream(), startBy.stream()).min(Comparator.naturalOrder());
    }

    /** Empty while the scheduler has the pod and no reason yet. */
    Optional<WaitStatus> whyWaiting(String podUid) {
        return entries.keyOf(podUid).map(services.scheduler::whyWaiting).orElse(waitReason);
    }

    void close() {
        entries.put(List.of());
        grants.gangs().remove(key);
    }

    void refresh(List<GpuPod> pods, GangSizes.Minimum minimum, Instant now) {
        int succeeded = lost.countSucceeded(pods, now);
        int needed = minimum instanceof GangSizes.Minimum.Known known
                ? Math.clamp(known.gpuPods() - succeeded, 0, known.atMostUnfinished())
                : Integer.MAX_VALUE;
        members = sort(pods, needed);
        broken = minimum instanceof GangSizes.Minimum.Known && members.pinned().size() < needed;
        if (minimum instanceof GangSizes.Minimum.Unknown(String why)) {
            setRoles(pods, new GangRoles.Entry(false, true, Set.of()));
            confirmWithin(false, now);
            startBy = Optional.empty();
            keepOut(why);
        } else if (minimum instanceof GangSizes.Minimum.Known known && known.gpuPods() <= 1) {
            setRoles(pods, new GangRoles.Entry(true, false, Set.of()));
            confirmBy = Optional.empty();
            startBy = Optional.empty();
            entries.put(waiting());
        } else {
            refreshKnown(pods, now);
        }
    }

    private void refreshKnown(List<GpuPod> pods, Instant now) {
        givingUp = members.pinned().stream()
                .map(GpuPod::uid)
                .filter(givingUp::contains)
                .collect(Collectors.toSet());
        List<GpuPod> staying = givingUp.isEmpty() ? members.staying() : List.of();
        int lacking = members.needed() - staying.size() - members.granted().size();
        boolean newlyLost = lost.update(staying, members.needed() - staying.size());
        boolean confirmed = staying.size() + members.accepted() >= members.needed();
        setRoles(pods, new GangRoles.Entry(confirmed, true, extrasAmong(pods)));
        confirmWithin(confirmed, now);
        startWithin(staying, now);

        GangRef gang = pods.getFirst().gang().orElseThrow();
        List<GpuPod> holding =
                Stream.concat(staying.stream(), members.granted().stream()).toList();
        List<PendingWorkload> candidates = Stream.concat(waiting().stream(), lost.standIns())
                .limit(Math.max(0, lacking))
                .toList();
        Optional<String> backOff = services.backoffs.whyGangHeld(key);
        waitReason = Optional.of(new WaitStatus(
                WaitReason.WaitingForGang,
                "It is beyond the minimum of the gang " + gang.name() + ", which starts first."));
        if (lacking <= 0) {
            entries.putExtras(confirmed ? waiting() : List.of(), holding, gang.topology());
        } else if (backOff.isPresent()) {
            keepOut("The gang " + gang.name() + " is tried again later, because " + backOff.get() + ".");
        } else if (candidates.size() < lacking) {
            keepOut("The gang " + gang.name() + " starts when " + members.needed() + " of its pods can, and "
                    + (members.needed() <= LARGEST_COUNTED
                            ? "so far " + (holding.size() + waiting().size()) + " can."
                            : "so far fewer can."));
        } else {
            entries.putTogether(candidates, holding, gang.topology());
            if (newlyLost) {
                services.scheduler.keep(key, lost.places(), List.of());
            }
        }
    }

    /** A pod that is on its way out keeps the role that it had. */
    private Set<String> extrasAmong(List<GpuPod> pods) {
        return Stream.concat(
                        members.extras().stream(),
                        pods.stream()
                                .filter(pod -> !pod.live() && grants.gangs().isExtra(pod))
                                .map(GpuPod::uid))
                .collect(Collectors.toSet());
    }

    /** Takes back all the grants of gated pods if the agents have not accepted the whole minimum in time. */
    private void confirmWithin(boolean confirmed, Instant now) {
        Duration timeout = CONFIRM_TIMEOUT.plus(
                CONFIRM_TIMEOUT_PER_POD.multipliedBy(members.granted().size()));
        confirmBy = confirmed || members.granted().isEmpty()
                ? Optional.empty()
                : confirmBy.or(() -> Optional.of(now.plus(timeout)));
        if (confirmBy.filter(time -> !time.isAfter(now)).isPresent()) {
            confirmBy = Optional.empty();
            String why = "not all of the gang's grants were confirmed in time";
            services.backoffs.holdGang(key, why);
            members.granted()
                    .forEach(pod -> grants.inForceFor(pod.uid()).ifPresent(grant -> grants.withdraw(grant, why, now)));
        }
    }

    /**
     * Gives up a gang that has run short of its minimum for too long. A member that is simply missing proves nothing,
     * since it may have succeeded and been deleted while no operator was watching.
     */
    private void startWithin(List<GpuPod> staying, Instant now) {
        long started = staying.stream().filter(GangMembers::hasStarted).count();
        boolean isShort = !staying.isEmpty()
                && started < members.needed()
                && (started < staying.size() || !members.gated().isEmpty() || !lost.isEmpty());
        Duration timeout = services.context.config().gangTimeout();
        startBy = isShort ? startBy.or(() -> Optional.of(now.plus(timeout))) : Optional.empty();
        if (startBy.filter(time -> !time.isAfter(now)).isPresent()) {
            startBy = Optional.empty();
            lost.forgetPlaces();
            if (mayStop(staying)) {
                givingUp = staying.stream().map(GpuPod::uid).collect(Collectors.toSet());
                services.backoffs.holdGang(key, "it ran with too few pods for " + Durations.format(timeout));
            }
        }
    }

    private void keepOut(String why) {
        waitReason = Optional.of(new WaitStatus(WaitReason.WaitingForGang, why));
        entries.put(List.of());
    }

    private List<PendingWorkload> waiting() {
        return members.gated().stream()
                .flatMap(pod -> Stream.ofNullable(offered.get(pod.uid())))
                .toList();
    }

    private void setRoles(List<GpuPod> pods, GangRoles.Entry roles) {
        if (grants.gangs().put(key, roles)) {
            pods.forEach(pod -> grants.markPod(pod.uid()));
        }
    }

    private GangMembers sort(List<GpuPod> pods, int needed) {
        List<GpuPod> live =
                pods.stream().filter(GpuPod::live).sorted(GangMembers.BY_RANK).toList();
        List<GpuPod> gated = live.stream().filter(GpuPod::gated).toList();
        List<GpuPod> granted = new ArrayList<>();
        int accepted = 0;
        for (GpuPod pod : gated) {
            GrantState state =
                    grants.inForceFor(pod.uid()).map(TrackedGrant::state).orElse(null);
            if (state != null && !(state instanceof GrantState.Withdrawing)) {
                granted.add(pod);
                accepted += state instanceof GrantState.Proposed ? 0 : 1;
            }
        }
        return new GangMembers(live.stream().filter(pod -> !pod.gated()).toList(), granted, accepted, gated, needed);
    }
}
