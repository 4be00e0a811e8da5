package dev.berth.operator.autoscaling;

import dev.berth.api.PodRef;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.filter.NodeFacts;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Stops a pod from buying nodes that do not help it. A node has not helped if it could not hold the pod once it had
 * started, or if it was removed without ever having had a grant.
 */
final class ScaleUpBackoff {
    /** The pauses after the first failures. The pod asks for no node after the next one. */
    private static final List<Duration> PAUSES = List.of(Duration.ofMinutes(1), Duration.ofMinutes(10));

    private record Failures(int count, Instant pausedUntil) {}

    /** A node that came while these pods asked for one like it. */
    private record Arrival(NodeFacts joinedAs, List<NodeRequest.Waiter> waiters) {}

    private final ClusterCache cache;
    private final EventSink events;
    private final Map<String, Arrival> arrivals = new HashMap<>();
    private final Map<String, Failures> failures = new HashMap<>();
    private Set<String> knownNodes = Set.of();

    ScaleUpBackoff(ClusterCache cache, EventSink events) {
        this.cache = cache;
        this.events = events;
    }

    /** The scheduler's queue also has pods that are not gated, such as frozen ones, and those cannot move to a new node. */
    boolean mayAsk(String podUid, Instant now) {
        return isWaiting(podUid) && !isPaused(podUid, now);
    }

    private boolean isPaused(String podUid, Instant now) {
        Failures known = failures.get(podUid);
        return known != null && known.pausedUntil.isAfter(now);
    }

    /** {@code asked} is the plan that was in force until now. */
    void update(List<PoolNode> nodes, List<NodeRequest> asked, ClusterSnapshot snapshot, Instant now) {
        Map<String, PoolNode> byUid =
                nodes.stream().collect(Collectors.toMap(node -> node.node().uid(), node -> node));
        byUid.forEach((uid, node) -> {
            if (!knownNodes.contains(uid)) {
                arrivals.put(uid, new Arrival(node.facts(), waitersFor(node, asked)));
            }
        });
        knownNodes = Set.copyOf(byUid.keySet());
        failures.keySet().removeIf(uid -> !isWaiting(uid));
        for (Arrival arrival : arrivals.values()) {
            arrival.waiters.removeIf(waiter -> !isWaiting(waiter.pod().uid()));
        }
        arrivals.forEach((uid, arrival) -> judge(arrival, byUid.get(uid), snapshot, now));
        arrivals.values().removeIf(arrival -> arrival.waiters.isEmpty());
    }

    /** Takes the pods out of the arrival once it is clear whether the node has helped. */
    private void judge(Arrival arrival, @Nullable PoolNode node, ClusterSnapshot snapshot, Instant now) {
        if (node != null && !node.started()) {
            return;
        }
        Optional<NodeFreeResources> room = Optional.ofNullable(node)
                .filter(PoolNode::usable)
                .flatMap(PoolNode::info)
                .map(info -> info.allocations().isEmpty()
                        ? NodeFreeResources.on(info, snapshot)
                        : NodeFreeResources.like(info.state()));
        Map<WaiterGroup, Boolean> helps = new HashMap<>();
        for (NodeRequest.Waiter waiter : List.copyOf(arrival.waiters)) {
            if (!helps.computeIfAbsent(
                    waiter.group(),
                    group -> node != null
                            && group.matches(node.facts())
                            && room.filter(each -> each.holds(group)).isPresent())) {
                arrival.waiters.remove(waiter);
                if (node == null || !isOfAnotherPool(arrival, node, waiter.group())) {
                    fail(waiter.pod(), arrival.joinedAs.name(), now);
                }
            }
        }
        if (node != null && node.inUse()) {
            arrival.waiters.clear();
        }
    }

    /** A taint that a node joined with and has kept is its pool's. No autoscaler adds such a node for a pod that does not tolerate it. */
    private static boolean isOfAnotherPool(Arrival arrival, PoolNode node, WaiterGroup group) {
        NodeFacts facts = node.facts();
        List<NodeFacts.Taint> kept = facts.taints().stream()
                .filter(taint -> arrival.joinedAs.taints().contains(taint)
                        && !taint.key().startsWith("node.kubernetes.io/"))
                .toList();
        return group.matchesLabelsOf(facts)
                && !group.matches(new NodeFacts(facts.name(), facts.labels(), kept, facts.allocatable()));
    }

    /** The nodes of one scale-up count as one failure. */
    private void fail(PodRef pod, String node, Instant now) {
        if (isPaused(pod.uid(), now)) {
            return;
        }
        int earlier = failures.getOrDefault(pod.uid(), new Failures(0, now)).count;
        boolean last = earlier == PAUSES.size();
        failures.put(pod.uid(), new Failures(earlier + 1, last ? Instant.MAX : now.plus(PAUSES.get(earlier))));
        events.publish(
                pod,
                OperatorEvent.ScaleUpFailed,
                "The new node " + node + " did not let this pod start. "
                        + (last
                                ? "Berth asks for no more nodes for it. Create it again when the cause is gone."
                                : "Berth asks for another in "
                                        + PAUSES.get(earlier).toMinutes() + " min."));
    }

    private boolean isWaiting(String podUid) {
        return cache.gpuPod(podUid).filter(pod -> pod.gated() && pod.live()).isPresent();
    }

    private static List<NodeRequest.Waiter> waitersFor(PoolNode node, List<NodeRequest> asked) {
        return asked.stream()
                .filter(request -> request.requirements().matches(node.facts()))
                .flatMap(request -> request.waiters().stream())
                .collect(Collectors.toCollection(ArrayList::new));
    }
}
