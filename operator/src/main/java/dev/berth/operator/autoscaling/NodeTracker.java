package dev.berth.operator.autoscaling;

import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.filter.Selector;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Follows each GPU node from its arrival, and remembers the GPUs of each instance type after its last node has gone. */
final class NodeTracker {
    private static final Duration START_TIMEOUT = Duration.ofMinutes(10);

    /** This spares two writes when one pod follows another. */
    private static final Duration IN_USE_AFTERWARDS = Duration.ofSeconds(10);

    /** The agent tolerates these taints, so it can be ready before other pods may use the node. */
    private static final Pattern STARTUP_TAINT = Pattern.compile("not-ready|uninitialized|unregistered|startup");

    private record History(Instant startsBy, Instant inUseUntil) {}

    private final ClusterCache cache;
    private final Selector selector;
    private final Map<String, NodeState> byInstanceType = new TreeMap<>();
    private Map<String, History> histories = Map.of();
    private List<PoolNode> nodes = List.of();

    NodeTracker(ClusterCache cache, Selector selector) {
        this.cache = cache;
        this.selector = selector;
    }

    void update(ClusterSnapshot snapshot, Instant now) {
        Map<String, History> next = new HashMap<>();
        List<PoolNode> found = new ArrayList<>();
        for (NodeRecord node : cache.nodes().records()) {
            Optional<NodeInfo> info = snapshot.node(node.facts().name());
            if (info.isEmpty() && !selector.matches(node.facts().labels())) {
                continue;
            }
            History before = histories.getOrDefault(node.uid(), new History(now.plus(START_TIMEOUT), Instant.MIN));
            boolean usable = info.filter(NodeTracker::isUsable).isPresent();
            // A frozen pod holds no GPU memory, but its process lives only on this node.
            boolean granted = info.filter(each -> !each.allocations().isEmpty()).isPresent()
                    || !cache.pinnedTo(node.facts().name()).isEmpty();
            History history = new History(
                    granted || hasStarted(node, usable) ? Instant.MIN : before.startsBy,
                    granted ? now.plus(IN_USE_AFTERWARDS) : before.inUseUntil);
            next.put(node.uid(), history);
            found.add(
                    new PoolNode(node, info, usable, !history.startsBy.isAfter(now), history.inUseUntil.isAfter(now)));
        }
        found.sort(Comparator.comparing(node -> node.facts().name()));
        histories = next;
        nodes = found;
        liveStates()
                .forEach(state -> Optional.ofNullable(state.facts().labels().get(PoolNode.INSTANCE_TYPE))
                        .ifPresent(type -> byInstanceType.put(type, state)));
    }

    /** The nodes, by name. */
    List<PoolNode> nodes() {
        return nodes;
    }

    /** What a new node may be like: the usable nodes, and the last that was seen of each instance type. */
    List<NodeState> examples() {
        return Stream.concat(liveStates(), byInstanceType.values().stream()).toList();
    }

    /** Whether a device plugin or another DRA driver hands out the node's GPUs. */
    boolean hasOtherAllocator(NodeRecord node) {
        return cache.gpuNodes()
                .named(node.facts().name())
                .filter(each -> each.spec().devicePlugin())
                .isPresent();
    }

    private Stream<NodeState> liveStates() {
        return nodes.stream()
                .filter(PoolNode::usable)
                .flatMap(node -> node.info().stream())
                .map(NodeInfo::state);
    }

    private boolean hasStarted(NodeRecord node, boolean usable) {
        return NodeMark.STARTED.isOn(node)
                || hasOtherAllocator(node)
                || (usable
                        && node.facts().taints().stream()
                                .noneMatch(taint ->
                                        STARTUP_TAINT.matcher(taint.key()).find()));
    }

    private static boolean isUsable(NodeInfo node) {
        return node.state().unavailable().isEmpty()
                && node.gpus().stream().anyMatch(gpu -> gpu.gpu().unavailable().isEmpty());
    }
}
