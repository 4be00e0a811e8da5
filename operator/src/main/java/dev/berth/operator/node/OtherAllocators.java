package dev.berth.operator.node;

import dev.berth.adoption.DevicePluginResources;
import dev.berth.api.Conditions;
import dev.berth.api.GpuNodeStatus;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.cache.KeyIndex;
import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.cache.SliceRecord;
import dev.berth.operator.queue.TimerQueue;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Tells on which nodes a device plugin or a DRA driver hands out the GPUs. Berth does not share such a node. */
public final class OtherAllocators {
    /** A kubelet that restarts reports no capacity and deletes the node's slices, until the plugins have registered again. */
    private static final Duration RESTART_GRACE = Duration.ofSeconds(30);

    private static final Pattern PLUGIN_NAME = Pattern.compile("(nvidia|hami|volcano|gpushare).*device-plugin");

    /** The value of the PriorityClass system-cluster-critical. A tenant's pod cannot pass for a plugin by its name alone. */
    private static final int CRITICAL_PRIORITY = 2_000_000_000;

    private final ClusterCache cache;
    private final KeyIndex podsByNode = new KeyIndex();
    private final KeyIndex slicesByNode = new KeyIndex();
    /** For each node that is not shared, the time at which it will be if no allocator shows itself before then. */
    private final Map<String, Instant> unsharedUntil = new HashMap<>();

    private final TimerQueue<String> timers = new TimerQueue<>();

    public OtherAllocators(ClusterCache cache) {
        this.cache = cache;
        cache.gpuNodes().records().stream()
                .filter(node -> node.spec().devicePlugin())
                .forEach(node -> unsharedUntil.put(node.name(), Instant.MAX));
    }

    public boolean existOn(String node) {
        return unsharedUntil.containsKey(node);
    }

    /** Returns the nodes that need an {@link #update}. */
    public List<String> onPod(Optional<PodRecord> before, Optional<PodRecord> after) {
        Optional<String> from = before.flatMap(OtherAllocators::mayShowAllocatorOn);
        Optional<String> to = after.flatMap(OtherAllocators::mayShowAllocatorOn);
        podsByNode.move(after.or(() -> before).orElseThrow().ref().uid(), from, to);
        return Stream.concat(from.stream(), to.stream()).toList();
    }

    /** Returns the nodes that need an {@link #update}. */
    public List<String> onSlice(Optional<SliceRecord> before, Optional<SliceRecord> after) {
        Optional<String> from = before.flatMap(SliceRecord::gpuNode);
        Optional<String> to = after.flatMap(SliceRecord::gpuNode);
        slicesByNode.move(after.or(() -> before).orElseThrow().name(), from, to);
        return Stream.concat(from.stream(), to.stream()).toList();
    }

    /** The grace does not run while the agent is not ready, because a plugin waits for the same driver as the agent. */
    public void update(String name, boolean agentAnswers, Instant now) {
        timers.cancel(name);
        NodeRecord node = cache.nodes().named(name).orElse(null);
        if (node == null) {
            unsharedUntil.remove(name);
        } else if (showsAllocator(node) || (existOn(name) && !(agentAnswers && isReady(name)))) {
            unsharedUntil.put(name, Instant.MAX);
        } else if (existOn(name)) {
            Instant until =
                    unsharedUntil.merge(name, now.plus(RESTART_GRACE), (old, next) -> old.isBefore(next) ? old : next);
            if (until.isAfter(now)) {
                timers.set(name, until);
            } else {
                unsharedUntil.remove(name);
            }
        }
    }

    public Optional<Instant> nextDue() {
        return timers.next();
    }

    /** Returns the nodes that need an {@link #update}. */
    public List<String> advance(Instant now) {
        return timers.takeDue(now);
    }

    private boolean showsAllocator(NodeRecord node) {
        String name = node.facts().name();
        return node.gpuCapacity().values().stream().anyMatch(amount -> amount > 0)
                || !slicesByNode.get(name).isEmpty()
                || podsByNode.get(name).stream()
                        .flatMap(uid -> cache.pods().withUid(uid).stream())
                        .anyMatch(pod -> isStartingPlugin(pod) || wasGivenGpus(pod, node));
    }

    /**
     * Anybody can bind a pod that asks for such a resource to a shared node, and that must not stop the sharing. The
     * kubelet gives the pod no GPU if the node does not list the resource, and fails it if the node has none left.
     */
    private boolean wasGivenGpus(PodRecord pod, NodeRecord node) {
        Set<String> listed = node.gpuCapacity().keySet();
        return listed.stream().anyMatch(resource -> pod.info().requests().amount(resource) > 0)
                && (pod.phase() == PodRecord.Phase.Running
                        || existOn(node.facts().name()));
    }

    private boolean isReady(String node) {
        return cache.gpuNodes()
                .named(node)
                .map(GpuNodeRecord::status)
                .filter(status -> Conditions.holds(status.conditions(), GpuNodeStatus.READY))
                .isPresent();
    }

    /** On a node that has just joined, the agent can be ready long before the plugin registers. */
    private static boolean isStartingPlugin(PodRecord pod) {
        return pod.phase() == PodRecord.Phase.Pending
                && pod.info().importance().priority() >= CRITICAL_PRIORITY
                && PLUGIN_NAME.matcher(pod.ref().name()).find();
    }

    private static boolean asksForGpus(PodRecord pod) {
        return pod.info().requests().amounts().keySet().stream().anyMatch(DevicePluginResources::handsOutGpus);
    }

    private static Optional<String> mayShowAllocatorOn(PodRecord pod) {
        return pod.boundTo().filter(_ -> !pod.ended() && (isStartingPlugin(pod) || asksForGpus(pod)));
    }
}
