package dev.berth.operator.binding;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.FreezeRequest;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuShare;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.KeyIndex;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.node.AgentLiveness;
import dev.berth.operator.queue.Backoffs;
import dev.berth.operator.queue.TimerQueue;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Keeps the state of every grant. A node's grants are worked out again only after something on that node has changed. */
public final class GrantTracker {
    private static final class NodeGrants {
        /** The scheduler's decisions that the GpuNode's spec does not show yet. */
        private final Map<String, Grant> assumed = new LinkedHashMap<>();

        private Map<String, TrackedGrant> tracked = new LinkedHashMap<>();
        /** A lost GpuNode gets this spec back, with its cordons and with the grants that may be about to be ungated. */
        private Optional<GpuNodeSpec> lastSpec = Optional.empty();
    }

    private final ClusterCache cache;
    private final AgentLiveness agents;
    private final Backoffs backoffs;
    private final EventSink events;
    private final GrantStateMachine machine;
    private final GangRoles gangs = new GangRoles();
    private final FreezeTracker freezes;
    private final UngateAttempts attempts = new UngateAttempts();
    private final Map<String, NodeGrants> nodes = new HashMap<>();
    private final KeyIndex nodesByPod = new KeyIndex();
    private final KeyIndex podsByOwner = new KeyIndex();
    private final TimerQueue<String> timers = new TimerQueue<>();
    private final SortedMap<String, MarkedPods> dirty = new TreeMap<>();

    public GrantTracker(
            ClusterCache cache, AgentLiveness agents, Backoffs backoffs, EventSink events, SchedulerConfig config) {
        this.cache = cache;
        this.agents = agents;
        this.backoffs = backoffs;
        this.events = events;
        this.machine = new GrantStateMachine(config);
        this.freezes = new FreezeTracker(cache, gangs, events);
    }

    /** Notes a change that may concern every pod on the node. */
    public void markNode(String node) {
        marksOn(node).addAll();
    }

    /** Notes a new version of the GpuNode, which concerns a pod only if it changes that pod's grant. */
    public void markGpuNode(String node) {
        marksOn(node);
    }

    public void markPod(String podUid) {
        nodesByPod.get(podUid).forEach(node -> markPod(podUid, node));
    }

    public void markPod(String podUid, String node) {
        marksOn(node).add(podUid);
    }

    public void markNamespace(String namespace) {
        nodes.forEach((node, grants) -> {
            if (grants.tracked.values().stream()
                    .anyMatch(each -> each.grant().pod().namespace().equals(namespace))) {
                markNode(node);
            }
        });
    }

    /** Counts the scheduler's decision from now on, without waiting for the write. */
    public void assume(String node, Grant grant) {
        nodes.computeIfAbsent(node, _ -> new NodeGrants()).assumed.put(grant.id(), grant);
        markPod(grant.pod().uid(), node);
    }

    /** Takes back a grant whose pod is still gated. */
    public void withdraw(TrackedGrant grant, String why, Instant now) {
        requireNonNull(nodes.get(grant.node()))
                .tracked
                .put(grant.grant().id(), grant.withState(GrantStateMachine.withdrawing(why, now)));
        markPod(grant.grant().pod().uid(), grant.node());
    }

    /** Has the pod frozen, or with an empty request thawed. The memory of a thaw counts from now on. */
    public void setFreeze(TrackedGrant grant, Optional<FreezeRequest> request) {
        freezes.assume(grant.grant().id(), request);
        markPod(grant.grant().pod().uid(), grant.node());
    }

    public Collection<TrackedGrant> on(String node) {
        return Optional.ofNullable(nodes.get(node))
                .map(grants -> grants.tracked.values())
                .orElse(List.of());
    }

    /** A pod has more than one only while an earlier one is being released. */
    public List<TrackedGrant> ofPod(String podUid) {
        return nodesByPod.get(podUid).stream()
                .flatMap(node -> on(node).stream())
                .filter(each -> each.grant().pod().uid().equals(podUid))
                .toList();
    }

    public Optional<TrackedGrant> inForceFor(String podUid) {
        return ofPod(podUid).stream().filter(each -> each.state().inForce()).findFirst();
    }

    /** The agent's answer to the grant that the pod runs under. */
    public Optional<GrantAnswer> answerFor(GpuPod pod) {
        return pod.pin()
                .flatMap(pin ->
                        Optional.ofNullable(nodes.get(pin.node())).map(grants -> grants.tracked.get(pin.grantId())))
                .flatMap(TrackedGrant::answer);
    }

    public List<TrackedGrant> ofOwner(String ownerUid) {
        return podsByOwner.get(ownerUid).stream()
                .flatMap(pod -> ofPod(pod).stream())
                .toList();
    }

    public Optional<Instant> nextDue() {
        return timers.next();
    }

    /** After a change to these, the pods of the gang must be marked. */
    public GangRoles gangs() {
        return gangs;
    }

    public boolean hasDirty() {
        return !dirty.isEmpty();
    }

    /** Returns the nodes that need {@link #refresh}. */
    public SortedMap<String, MarkedPods> takeDirty(Instant now) {
        timers.takeDue(now).forEach(this::markNode);
        SortedMap<String, MarkedPods> taken = new TreeMap<>(dirty);
        dirty.clear();
        return taken;
    }

    /** Works the node's grants out again, and returns the pods whose grants have changed. */
    public Set<PodRef> refresh(String node, Instant now) {
        NodeGrants grants = nodes.computeIfAbsent(node, _ -> new NodeGrants());
        Map<String, TrackedGrant> before = grants.tracked;
        grants.tracked = cache.nodes().named(node).isPresent() ? track(node, grants, now) : Map.of();
        Set<PodRef> changed = new LinkedHashSet<>();
        for (TrackedGrant old : before.values()) {
            if (!grants.tracked.containsKey(old.grant().id())) {
                changed.add(old.grant().pod());
                unindex(old);
                freezes.forget(old.grant().id());
            }
        }
        timers.cancel(node);
        for (TrackedGrant next : grants.tracked.values()) {
            TrackedGrant old = before.get(next.grant().id());
            if (!next.equals(old) || next.state() instanceof GrantState.Withdrawing) {
                changed.add(next.grant().pod());
                index(next);
                onChange(old, next);
                freezes.onChange(old, next);
            }
            freezes.idleEnd(next).filter(now::isBefore).ifPresent(end -> timers.set(node, end));
            if (!next.state().until().equals(GrantState.NEVER)) {
                timers.set(node, next.state().until());
            }
        }
        grants.assumed
                .keySet()
                .removeIf(id -> Optional.ofNullable(grants.tracked.get(id))
                        .filter(each -> each.state().inForce())
                        .isEmpty());
        if (cache.nodes().named(node).isEmpty() || (grants.tracked.isEmpty() && grants.lastSpec.isEmpty())) {
            nodes.remove(node);
        }
        return changed;
    }

    UngateAttempts attempts() {
        return attempts;
    }

    Optional<GpuNodeSpec> lastSpec(String node) {
        return Optional.ofNullable(nodes.get(node)).flatMap(grants -> grants.lastSpec);
    }

    private MarkedPods marksOn(String node) {
        return dirty.computeIfAbsent(node, _ -> new MarkedPods());
    }

    private Map<String, TrackedGrant> track(String node, NodeGrants grants, Instant now) {
        Optional<GpuNodeRecord> stored = cache.gpuNodes().named(node);
        grants.lastSpec = stored.map(GpuNodeRecord::spec).or(() -> grants.lastSpec);
        Map<String, GrantAnswer> answers = new LinkedHashMap<>();
        stored.ifPresent(each -> each.answers().forEach(answer -> answers.put(answer.id(), answer)));
        Map<String, Grant> known = new LinkedHashMap<>();
        grants.lastSpec.ifPresent(spec -> spec.grants().forEach(grant -> known.put(grant.id(), grant)));
        grants.assumed.keySet().removeAll(known.keySet());
        known.putAll(grants.assumed);
        for (GpuPod pod : cache.pinnedTo(node)) {
            restore(pod, known, answers, stored.isEmpty());
        }
        answers.values().stream()
                .filter(answer -> answer.accepted() && !known.containsKey(answer.id()))
                .forEach(answer -> known.put(answer.id(), released(answer)));
        Map<String, TrackedGrant> tracked = new LinkedHashMap<>();
        for (Grant grant : known.values()) {
            TrackedGrant last = grants.tracked.get(grant.id());
            Optional<GpuPod> pod = cache.gpuPod(grant.pod().uid());
            Optional<GrantAnswer> answer = Optional.ofNullable(answers.get(grant.id()));
            GrantState state = machine.next(
                    last == null || (pod.isPresent() && !last.podSeen()) ? null : last.state(),
                    new GrantStateMachine.Facts(
                            grant,
                            node,
                            pod,
                            answer,
                            agents.isUnresponsive(node),
                            pod.filter(gangs::awaitsGang).isPresent(),
                            attempts.of(grant)),
                    now);
            TrackedGrant next = new TrackedGrant(
                    grant,
                    node,
                    state,
                    answer,
                    last == null ? now : last.since(),
                    pod.isPresent() || (last != null && last.podSeen()),
                    GrantFreeze.NONE);
            tracked.put(grant.id(), next.withFreeze(freezes.update(next, pod, grants.lastSpec, now)));
        }
        return tracked;
    }

    /** A pod that is ungated holds its grant, whatever the spec and the agent have forgotten. */
    private static void restore(
            GpuPod pod, Map<String, Grant> known, Map<String, GrantAnswer> answers, boolean gpuNodeLost) {
        GpuAssignment pin = pod.pin().orElseThrow();
        GrantAnswer answer = answers.get(pin.grantId());
        Grant grant = known.get(pin.grantId());
        if (grant == null || ((gpuNodeLost || (answer != null && !answer.accepted())) && !grant.restored())) {
            known.put(
                    pin.grantId(),
                    new Grant(
                            pin.grantId(), pod.ref(), pin.gpus(), pod.request().exclusive(), pod.epoch(), true));
        }
    }

    /** A grant that only the agent still lists. Its epoch is below any pod's, so it can never ungate a pod. */
    private static Grant released(GrantAnswer answer) {
        return new Grant(
                answer.id(),
                answer.pod(),
                answer.gpus().stream()
                        .map(use -> new GpuShare(use.uuid(), use.vramMiB()))
                        .toList(),
                answer.exclusive(),
                -1,
                false);
    }

    private void onChange(@Nullable TrackedGrant old, TrackedGrant next) {
        GrantState last = old == null ? null : old.state();
        PodRef pod = next.grant().pod();
        Optional<String> refusal = next.answer()
                .filter(answer -> !answer.accepted())
                .map(answer -> requireNonNullElse(answer.refusal(), ""));
        if (refusal.isPresent()
                && last instanceof GrantState.Proposed
                && !next.state().inForce()) {
            backoffs.refused(pod, next.node(), refusal.get());
            events.publish(
                    pod,
                    OperatorEvent.GrantRefused,
                    "The agent on " + next.node() + " refused the grant: " + refusal.get());
        } else if (next.state() instanceof GrantState.Withdrawing withdrawing && last instanceof GrantState.Accepted) {
            backoffs.hold(pod, withdrawing.why());
        } else if (next.state() instanceof GrantState.Withdrawing && last instanceof GrantState.Proposed) {
            backoffs.avoid(pod.uid(), next.node(), "its agent does not answer", GrantStateMachine.STEP_TIMEOUT);
        } else if (next.state() instanceof GrantState.Unbindable
                && !(last instanceof GrantState.Unbindable)
                && pod.owner() != null) {
            backoffs.couldNotBind(pod.owner(), next.node());
        }
        if (!(next.state() instanceof GrantState.Accepted)) {
            attempts.forget(next.grant());
        }
    }

    private void index(TrackedGrant grant) {
        PodRef pod = grant.grant().pod();
        nodesByPod.add(pod.uid(), grant.node());
        Optional.ofNullable(pod.owner()).ifPresent(owner -> podsByOwner.add(owner, pod.uid()));
    }

    private void unindex(TrackedGrant grant) {
        PodRef pod = grant.grant().pod();
        attempts.forget(grant.grant());
        if (on(grant.node()).stream()
                .noneMatch(other -> other.grant().pod().uid().equals(pod.uid()))) {
            nodesByPod.remove(pod.uid(), grant.node());
        }
        if (pod.owner() != null && nodesByPod.get(pod.uid()).isEmpty()) {
            podsByOwner.remove(pod.owner(), pod.uid());
        }
    }
}
