package dev.berth.operator.gang;

import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GangRef;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.queue.Backoffs;
import dev.berth.operator.queue.TimerQueue;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.operator.scheduler.Scheduler;
import dev.berth.operator.workload.ExitTracker;
import dev.berth.operator.workload.GangQueue;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Keeps the state of every gang. A gang is worked out again only after one of its pods has changed, or at a time-out. */
public final class GangTracker implements GangQueue {
    private final ClusterCache cache;
    private final Gang.Services services;
    private final GangSizes sizes;
    private final Map<String, Gang> gangs = new HashMap<>();

    /** The gang of each pod that is offered for the queue, by the pod's UID. */
    private final Map<String, String> gangByPod = new HashMap<>();

    private final Set<String> dirty = new TreeSet<>();
    private final TimerQueue<String> timers = new TimerQueue<>();

    public GangTracker(
            OperatorContext context, GrantTracker grants, ExitTracker exits, Scheduler scheduler, Backoffs backoffs) {
        this.cache = context.cache();
        this.services = new Gang.Services(context, grants, exits, scheduler, backoffs);
        this.sizes = new GangSizes(context, dirty::add);
    }

    public GangSizes sizes() {
        return sizes;
    }

    public void mark(String gangKey) {
        dirty.add(gangKey);
    }

    /** Marks the gangs of this name that have pods in the queue. */
    public void markNamed(String namespace, String name) {
        markQueued(namespace, name::equals);
    }

    /** Marks all the gangs of the namespace that have pods in the queue. */
    public void markNamespace(String namespace) {
        markQueued(namespace, _ -> true);
    }

    private void markQueued(String namespace, Predicate<String> name) {
        gangs.forEach((key, gang) -> gang.offered.keySet().stream()
                .limit(1)
                .flatMap(uid -> cache.gpuPod(uid).stream())
                .filter(pod -> pod.ref().namespace().equals(namespace)
                        && pod.gang().map(GangRef::name).filter(name).isPresent())
                .forEach(_ -> dirty.add(key)));
    }

    public Optional<Gang> named(String gangKey) {
        return Optional.ofNullable(gangs.get(gangKey));
    }

    @Override
    public void offer(String gangKey, PendingWorkload member) {
        if (!gangKey.equals(gangByPod.get(member.pod().uid()))) {
            withdraw(member.pod().uid());
        }
        gangByPod.put(member.pod().uid(), gangKey);
        gangs.computeIfAbsent(gangKey, _ -> new Gang(gangKey, services))
                .offered
                .put(member.pod().uid(), member);
        dirty.add(gangKey);
    }

    @Override
    public void withdraw(String podUid) {
        Optional.ofNullable(gangByPod.remove(podUid)).ifPresent(gangKey -> {
            named(gangKey).ifPresent(gang -> gang.offered.remove(podUid));
            dirty.add(gangKey);
        });
    }

    @Override
    public Optional<WaitStatus> whyWaiting(String podUid) {
        return Optional.ofNullable(gangByPod.get(podUid)).flatMap(this::named).flatMap(gang -> gang.whyWaiting(podUid));
    }

    public Optional<Instant> nextDue() {
        return dirty.isEmpty()
                ? timers.next()
                : Optional.of(services.context().clock().instant());
    }

    /** Works the marked gangs out again, and returns their keys. {@code onNewReason} gets the pods that now wait for another reason. */
    public List<String> refresh(Instant now, Consumer<String> onNewReason) {
        dirty.addAll(timers.takeDue(now));
        List<String> keys = List.copyOf(dirty);
        dirty.clear();
        keys.forEach(key -> refresh(key, now, onNewReason));
        return keys;
    }

    private void refresh(String key, Instant now, Consumer<String> onNewReason) {
        List<PodRecord> members = cache.membersOf(key);
        List<GpuPod> pods =
                members.stream().flatMap(member -> member.asGpuPod().stream()).toList();
        timers.cancel(key);
        if (pods.isEmpty()) {
            Optional.ofNullable(gangs.remove(key)).ifPresent(Gang::close);
            sizes.forget(key);
            return;
        }
        Gang gang = gangs.computeIfAbsent(key, _ -> new Gang(key, services));
        Map<String, Optional<WaitStatus>> before = new TreeMap<>();
        gang.offered.keySet().forEach(uid -> before.put(uid, gang.whyWaiting(uid)));
        gang.refresh(pods, sizes.minimumOf(key, members), now);
        gang.nextDue().ifPresent(time -> timers.set(key, time));
        before.forEach((uid, reason) -> {
            if (!reason.equals(gang.whyWaiting(uid))) {
                onNewReason.accept(uid);
            }
        });
    }
}
