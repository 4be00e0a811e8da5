package dev.berth.operator.autoscaling;

import static java.util.Objects.requireNonNull;

import dev.berth.api.PodRef;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PendingGang;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.Selector;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Works out once which nodes the waiting pods need. It takes a new node to be the largest that it knows of, so it asks for too
 * few nodes rather than too many. The pods that are left ask again when those have come.
 */
final class ScaleUpPlanner {
    static final int MAX_REQUESTS = 200;

    /** A node pool that is at its maximum must not use up all the requests. */
    static final int MAX_REQUESTS_OF_A_KIND = 100;

    private static final int MAX_GROUPS = 256;
    /** This bounds the time for which a pass holds up the scheduler. Each namespace gets an equal part. */
    private static final int MAX_WORKLOADS = 2000;

    private record Room(NodeInfo node, NodeFreeResources room) {}

    /** The known nodes of one instance type that have the same GPUs. */
    private record Example(List<NodeState> nodes, NodeFreeResources room) {
        NodeState node() {
            return nodes.getFirst();
        }
    }

    /**
     * Where a group's pods could go.
     *
     * @param rooms on the present nodes. A pod can wait beside room, as the members of a gang do until all of them have some
     * @param example the largest known node that could hold one of them
     */
    private record Choices(
            WaiterGroup group,
            Deque<NodeFreeResources> rooms,
            Optional<Example> example,
            Optional<NodeRequirements> requirements) {
        WaiterBudget.Need need() {
            return new WaiterBudget.Need(
                    group, example.map(each -> each.room.gpusFor(group).getFirst()));
        }
    }

    private final ClusterSnapshot snapshot;
    private final WaiterBudget budget;
    private final List<Room> rooms;
    private final List<Example> examples;
    private final Map<Object, Choices> groups = new HashMap<>();

    /** For each group, how many of the requests of its kind are known to have no room for it. */
    private final Map<WaiterGroup, Integer> fullRequests = new HashMap<>();

    private final Map<NodeRequirements, List<NodeRequest>> requestsByKind = new HashMap<>();
    private final List<NodeRequest> requests = new ArrayList<>();

    ScaleUpPlanner(ClusterSnapshot snapshot, NodeTracker nodes) {
        this.snapshot = snapshot;
        this.budget = new WaiterBudget(snapshot);
        this.rooms = nodes.nodes().stream()
                .filter(PoolNode::usable)
                .flatMap(node -> node.info().stream())
                .map(node -> new Room(node, NodeFreeResources.on(node, snapshot)))
                .filter(each -> each.room.hasFreeMemory())
                .toList();
        this.examples = nodes.examples().stream()
                .collect(Collectors.groupingBy(ScaleUpPlanner::shapeOf, LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .map(alike -> new Example(alike, NodeFreeResources.like(alike.getFirst())))
                .sorted(Comparator.comparingLong(example -> -example.node().gpus().stream()
                        .mapToLong(Gpu::usableMiB)
                        .sum()))
                .toList();
    }

    /** The workloads are in the queue's order. A gang counts whole or not at all. */
    List<NodeRequest> plan(List<PendingWorkload> workloads) {
        long namespaces = workloads.stream()
                .map(workload -> workload.pod().namespace())
                .distinct()
                .count();
        long perNamespace = Math.ceilDiv(MAX_WORKLOADS, Math.max(1, namespaces));
        Map<String, Integer> counts = new HashMap<>();
        for (PendingWorkload workload : workloads) {
            String namespace = workload.pod().namespace();
            if (counts.merge(namespace, 1, Integer::sum) > perNamespace) {
                continue;
            }
            List<PendingWorkload> members = workload.gang()
                    .flatMap(gang -> gang.topology().map(label -> inOneDomain(gang, label)))
                    .orElseGet(workload::members);
            List<Choices> choices = members.stream()
                    .flatMap(member -> choicesOf(member).stream())
                    .toList();
            if (choices.size() == members.size()
                    && budget.take(
                            namespace, choices.stream().map(Choices::need).toList())) {
                IntStream.range(0, members.size())
                        .forEach(i -> place(members.get(i).pod(), choices.get(i)));
            }
        }
        return requests;
    }

    /**
     * Keeps a gang's members to the domain where it runs, or else to the one with most room. While there is no such node, only
     * one member asks, and the node that comes for it decides the domain.
     */
    private List<PendingWorkload> inOneDomain(PendingGang gang, String label) {
        WaiterGroup first = new WaiterGroup(gang.members().getFirst(), snapshot);
        Map<String, Long> freeMiB = new TreeMap<>();
        for (NodeInfo node : snapshot.nodes()) {
            String value = node.facts().labels().get(label);
            if (value != null
                    && (gang.nodes().isEmpty()
                            ? first.matchesLabelsOf(node.facts())
                            : gang.nodes().contains(node.name()))) {
                freeMiB.merge(
                        value,
                        node.gpus().stream()
                                .mapToLong(gpu -> gpu.freeMiB(snapshot::absentLater))
                                .sum(),
                        Long::sum);
            }
        }
        Optional<String> domain =
                freeMiB.entrySet().stream().max(Map.Entry.comparingByValue()).map(Map.Entry::getKey);
        NodeRule rule = NodeRule.of(
                "",
                domain.map(value -> Selector.of(Map.of(label, value)))
                        .orElseGet(() -> new Selector(List.of(new Selector.Requirement(label, "Exists", List.of())))));
        return gang.members().stream()
                .limit(domain.isPresent() ? Long.MAX_VALUE : 1)
                .map(member -> member.restrictedTo(rule))
                .toList();
    }

    /** Empty if the pod has nowhere to go, or if there are too many groups. */
    private Optional<Choices> choicesOf(PendingWorkload pod) {
        Object key = List.of(
                pod.requirement(),
                pod.rank().reclaimable(),
                snapshot.occupancy().signature(pod.needs()));
        return Optional.ofNullable(groups.computeIfAbsent(
                        key, _ -> groups.size() < MAX_GROUPS ? findChoices(new WaiterGroup(pod, snapshot)) : null))
                .filter(choices -> choices.requirements.isPresent() || !choices.rooms.isEmpty());
    }

    private void place(PodRef pod, Choices choices) {
        WaiterGroup group = choices.group;
        while (!choices.rooms.isEmpty() && !choices.rooms.getFirst().holds(group)) {
            choices.rooms.removeFirst();
        }
        if (choices.rooms.isEmpty()) {
            choices.requirements.ifPresent(requirements -> placeOnNewNode(pod, choices, requirements));
        } else {
            choices.rooms.getFirst().add(group);
        }
    }

    private void placeOnNewNode(PodRef pod, Choices choices, NodeRequirements requirements) {
        WaiterGroup group = choices.group;
        List<NodeRequest> alike = requestsByKind.computeIfAbsent(requirements, _ -> new ArrayList<>());
        int next = fullRequests.getOrDefault(group, 0);
        while (next < alike.size() && !alike.get(next).holds(group, choices.example.isPresent())) {
            next++;
        }
        fullRequests.put(group, next);
        if (next == alike.size() && next < MAX_REQUESTS_OF_A_KIND && requests.size() < MAX_REQUESTS) {
            alike.add(new NodeRequest(requirements, choices.example.map(Example::node)));
            requests.add(alike.getLast());
        }
        if (next < alike.size()) {
            alike.get(next).add(new NodeRequest.Waiter(pod, group));
        }
    }

    private Choices findChoices(WaiterGroup group) {
        Map<Boolean, List<Example>> byFit = examples.stream()
                .filter(example -> example.nodes.stream().map(NodeState::facts).anyMatch(group::matchesLabelsOf))
                .collect(Collectors.partitioningBy(example -> example.room.holds(group)));
        List<Example> fitting = requireNonNull(byFit.get(true));
        SortedSet<String> unfitTypes = instanceTypes(requireNonNull(byFit.get(false)));
        unfitTypes.removeAll(instanceTypes(fitting));
        return new Choices(
                group,
                rooms.stream()
                        .filter(each -> each.room.holds(group)
                                && group.matches(each.node.facts())
                                && !group.conflictsOn(each.node, snapshot))
                        .map(Room::room)
                        .collect(Collectors.toCollection(ArrayDeque::new)),
                fitting.stream().findFirst(),
                NodeRequirements.of(group, unfitTypes));
    }

    private static Object shapeOf(NodeState node) {
        return List.of(
                node.facts().labels().getOrDefault(PoolNode.INSTANCE_TYPE, ""),
                node.facts().allocatable().amount("cpu"),
                node.maxPodsPerGpu(),
                node.gpus().stream()
                        .map(gpu -> List.of(gpu.model(), gpu.usableMiB()))
                        .toList());
    }

    private static SortedSet<String> instanceTypes(List<Example> examples) {
        return examples.stream()
                .flatMap(example ->
                        Stream.ofNullable(example.node().facts().labels().get(PoolNode.INSTANCE_TYPE)))
                .collect(Collectors.toCollection(TreeSet::new));
    }
}
