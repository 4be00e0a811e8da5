package dev.berth.operator.placement;

import dev.berth.operator.placement.filter.AssignedPod;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.NodeOccupancy;
import dev.berth.operator.placement.share.Charge;
import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.operator.placement.share.ShareClaim;
import dev.berth.operator.placement.share.Shares;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The cluster as the scheduler sees it, updated in place. It has two views. "Now" leaves out the memory that is only
 * nominated, and "later" leaves out the pods that are leaving. A workload starts at once only if it fits in both.
 */
public final class ClusterSnapshot {
    private final Map<String, NodeInfo> byName = new HashMap<>();
    private final List<NodeInfo> nodes = new ArrayList<>();
    private final Map<String, NamespaceQuota> namespaces = new HashMap<>();
    private final NodeOccupancy occupancy =
            new NodeOccupancy(name -> namespace(name).labels());
    private final SnapshotChanges changes = new SnapshotChanges();
    private final Set<String> nominated = new HashSet<>();
    private final Set<String> leaving = new HashSet<>();
    private final Set<String> victims = new HashSet<>();
    private final Map<String, Long> grantedByNamespace = new HashMap<>();
    private final Map<String, Integer> disruptionsAllowed = new HashMap<>();
    private final Map<String, Integer> disruptionsDrawn = new HashMap<>();
    private final RequestHistogram histogram = new RequestHistogram();
    private final ScoreCache scores = new ScoreCache();
    private final AllocationIndex index = new AllocationIndex();
    private Shares shares = new Shares(List.of());
    private @Nullable GpuInventory inventory;

    /** Adds a node with GPUs, or replaces all that is known of it but its nominations and reservations. */
    public void putGpuNode(NodeState state) {
        NodeInfo node = byName.get(state.facts().name());
        boolean known = node != null;
        if (node == null) {
            node = new NodeInfo(state);
            byName.put(node.name(), node);
            nodes.add(node);
        }
        NodeState before = node.state();
        Map<String, Allocation> arriving = new LinkedHashMap<>();
        state.allocations().forEach(allocation -> arriving.put(allocation.id(), allocation));
        long version = node.version();
        for (Allocation allocation : List.copyOf(node.allocations())) {
            if (allocation.state() != Allocation.State.NOMINATED && !arriving.remove(allocation.id(), allocation)) {
                remove(node, allocation);
                markQuotaFreed(allocation.pod().namespace());
            }
        }
        for (Allocation allocation : arriving.values()) {
            add(node, allocation);
            // Whether a gang can be preempted on one node depends on its members on all the others.
            allocation
                    .gang()
                    .ifPresent(gang ->
                            index.ofGang(gang).forEach(member -> changes.nodes().add(member.node())));
        }
        boolean sameHardware = known
                && before.gpus().equals(state.gpus())
                && before.facts().equals(state.facts())
                && before.reportExpected() == state.reportExpected();
        if (!sameHardware
                || before.maxPodsPerGpu() != state.maxPodsPerGpu()
                || !before.unavailable().equals(state.unavailable())) {
            node.replace(state);
            inventory = sameHardware ? inventory : null;
            chargeAll(node);
        }
        if (node.version() != version) {
            changes.nodes().add(node);
        }
    }

    public void removeGpuNode(String name) {
        NodeInfo node = byName.get(name);
        if (node != null) {
            // The emptied node stays in the changes, so that what was nominated there is planned again.
            putGpuNode(new NodeState(node.facts(), List.of(), List.of(), 0, Optional.of("it has been removed"), false));
            byName.remove(name);
            nodes.remove(node);
        }
    }

    /** Adds or replaces any node, with or without GPUs. An empty value removes it. */
    public void putNode(String name, Optional<NodeFacts> facts) {
        occupancy.putNode(name, facts);
        markPodsChanged(name);
    }

    /** Adds a pod that is not Berth's. */
    public void addPod(AssignedPod pod) {
        occupancy.add(pod);
        markPodsChanged(pod.node());
    }

    public void removePod(AssignedPod pod) {
        occupancy.remove(pod);
        markPodsChanged(pod.node());
    }

    public void putNamespace(String name, Optional<NamespaceQuota> quota) {
        quota.ifPresentOrElse(each -> namespaces.put(name, each), () -> namespaces.remove(name));
        changes.namespaces().add(name);
        changes.addTopologyChange();
    }

    /** Replaces the tree of queues. */
    public void putQueues(Collection<QueueConfig> queues) {
        Shares earlier = shares;
        shares = new Shares(queues);
        shares.continueFrom(earlier);
        nodes.forEach(this::chargeAll);
        changes.nodes().addAll(nodes);
    }

    public void putBudget(String key, OptionalInt allowed) {
        allowed.ifPresentOrElse(count -> disruptionsAllowed.put(key, count), () -> disruptionsAllowed.remove(key));
        markBudgetChanged(key);
    }

    public void markQuotaFreed(String namespace) {
        if (namespace(namespace).quotaMiB().isPresent()) {
            changes.namespaces().add(namespace);
        }
    }

    public void markBudgetChanged(String key) {
        for (NodeInfo node : nodes) {
            if (node.allocations().stream()
                    .anyMatch(allocation -> allocation.budgets().contains(key))) {
                node.invalidate();
                changes.nodes().add(node);
            }
        }
    }

    public Transaction begin() {
        return new Transaction(this);
    }

    public SnapshotChanges changes() {
        return changes;
    }

    /** The nodes with GPUs, in a lasting order, which breaks ties between equally good ones. */
    public List<NodeInfo> nodes() {
        return nodes;
    }

    public Optional<NodeInfo> node(String name) {
        return Optional.ofNullable(byName.get(name));
    }

    public NodeOccupancy occupancy() {
        return occupancy;
    }

    public AllocationIndex allocations() {
        return index;
    }

    public Shares shares() {
        return shares;
    }

    /** What the workload's queue allows it at this moment. */
    public ShareClaim claimFor(PendingWorkload workload) {
        return new ShareClaim(
                shares,
                workload.rank().queue(),
                workload.rank().reclaimable(),
                shares.isEnabled() ? inventory().needsByProduct(workload) : Map.of());
    }

    public GpuInventory inventory() {
        if (inventory == null) {
            inventory = new GpuInventory(nodes.stream().map(NodeInfo::state).toList());
        }
        return inventory;
    }

    public NamespaceQuota namespace(String name) {
        return namespaces.getOrDefault(name, NamespaceQuota.UNLIMITED);
    }

    public long quotaLeftMiB(String namespace) {
        return namespace(namespace).quotaMiB().orElse(Long.MAX_VALUE) - grantedByNamespace.getOrDefault(namespace, 0L);
    }

    public boolean absentNow(String id) {
        return nominated.contains(id);
    }

    public boolean absentLater(String id) {
        return leaving.contains(id) || victims.contains(id);
    }

    /** Whether all of these could be evicted together. The API server refuses a pod that two budgets select. */
    public boolean mayEvict(List<Allocation> candidates) {
        Map<String, Integer> drawn = new HashMap<>();
        for (Allocation victim : candidates) {
            if (victim.state() == Allocation.State.PROTECTED || victim.budgets().size() > 1) {
                return false;
            }
            victim.budgets().forEach(budget -> drawn.merge(budget, 1, Integer::sum));
        }
        return drawn.entrySet().stream()
                .allMatch(draw -> draw.getValue() + disruptionsDrawn.getOrDefault(draw.getKey(), 0)
                        <= disruptionsAllowed.getOrDefault(draw.getKey(), 0));
    }

    /** A quick test that rules most nodes out. It keeps those where the workload could fit, with or without preemption. */
    public List<NodeInfo> promising(
            PendingWorkload workload, RequestShape shape, VictimRules victims, Collection<NodeInfo> among) {
        boolean mayFreeCpu = CpuPreemption.isPossible(workload, occupancy);
        List<NodeInfo> promising = new ArrayList<>();
        for (NodeInfo node : among) {
            FreeCapacity free = capacity(node).free();
            // The free capacity leaves out the cordoned GPUs, on which a pod may still be thawed.
            if (shape.requirement().isThaw()
                    || (mayFreeCpu ? free.hasGpusFor(shape.requirement()) : free.mayHold(shape))
                    || victims.hasVictimsOn(node)) {
                promising.add(node);
            }
        }
        return promising;
    }

    ScoreCache.Entry capacity(NodeInfo node) {
        if (node.capacity == null) {
            node.capacity = scores.entryFor(
                    FreeCapacity.of(node, occupancy.free(node.facts(), this::absentLater), this::absentLater),
                    nodes.size());
        }
        return node.capacity;
    }

    ScoreCache.View scores(RequestShape shape, PlacementPolicy placement) {
        return scores.of(
                shape,
                inventory().match(shape.requirement()).models(),
                new GpuPacker(placement, histogram.score(), inventory().scale()));
    }

    void add(NodeInfo node, Allocation allocation) {
        node.add(allocation);
        index.add(node, allocation);
        charge(node, allocation);
        account(node, allocation, 1);
    }

    void remove(NodeInfo node, Allocation allocation) {
        node.remove(allocation);
        index.remove(allocation);
        shares.remove(allocation.id());
        account(node, allocation, -1);
    }

    void setVictim(NodeInfo node, Allocation allocation, boolean victim) {
        setMember(victims, allocation.id(), victim);
        draw(allocation, victim ? 1 : -1);
        node.invalidate();
        index.get(allocation.id()).ifPresent(entry -> charge(entry.node(), entry.allocation()));
    }

    private void chargeAll(NodeInfo node) {
        node.allocations().forEach(allocation -> charge(node, allocation));
    }

    private void charge(NodeInfo node, Allocation allocation) {
        if (shares.isEnabled()) {
            Charge charge = allocation.charge(node.everListed());
            shares.add(allocation.id(), victims.contains(allocation.id()) ? charge.asLeaving() : charge);
        }
    }

    private void account(NodeInfo node, Allocation allocation, int sign) {
        grantedByNamespace.merge(
                allocation.pod().namespace(),
                sign * allocation.grantedMiB(),
                (one, other) -> one + other == 0 ? null : one + other);
        if (allocation.state() == Allocation.State.LEAVING) {
            setMember(leaving, allocation.id(), sign > 0);
            // A pod that is being drained or suspended is still ready, so its budget has not counted it yet.
            draw(allocation, sign);
        } else if (allocation.state() == Allocation.State.NOMINATED) {
            setMember(nominated, allocation.id(), sign > 0);
        } else if (allocation.isFrozen()) {
            // A frozen pod may still be ready too.
            draw(allocation, sign);
        }
        allocation.occupant().ifPresent(occupant -> {
            AssignedPod pod = new AssignedPod(allocation.id(), node.name(), occupant.info(), occupant.terminating());
            if (sign > 0) {
                occupancy.add(pod);
            } else {
                occupancy.remove(pod);
            }
            if (allocation.state() != Allocation.State.NOMINATED) {
                histogram.add(
                        RequestShape.of(occupant.requirement(), occupant.info().requests()), sign);
            }
        });
    }

    private void draw(Allocation allocation, int count) {
        allocation
                .budgets()
                .forEach(budget ->
                        disruptionsDrawn.merge(budget, count, (one, other) -> one + other == 0 ? null : one + other));
    }

    private void markPodsChanged(String name) {
        changes.addTopologyChange();
        node(name).ifPresent(node -> {
            node.invalidate();
            changes.nodes().add(node);
        });
    }

    private static void setMember(Set<String> ids, String id, boolean member) {
        if (member) {
            ids.add(id);
        } else {
            ids.remove(id);
        }
    }
}
