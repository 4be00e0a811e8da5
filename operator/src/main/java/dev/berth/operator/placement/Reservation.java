package dev.berth.operator.placement;

import dev.berth.operator.placement.filter.Resources;
import dev.berth.operator.placement.share.ShareClaim;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Keeps later arrivals from starving a workload. On its GPUs it lets in only what cannot delay that workload: pods that
 * it could preempt, and pods that fit in what it would leave over whichever of the earlier pods end first.
 * A gang leaves nothing over, because several of its members may need the same GPU.
 */
public final class Reservation {
    private record Spare(Map<String, Long> mib, Map<String, Long> pods, Resources resources, long nodeVersion) {}

    private final PendingWorkload owner;
    private final ClusterSnapshot snapshot;
    private final NodeInfo node;
    private final Set<String> uuids;
    /** These may already have evicted pods, whose memory the owner must not get by turning them away. */
    private final Set<String> earlierNominees;

    /** The owner, or its whole gang. */
    private final PendingWorkload whole;

    /** The allocations whose end the owner may wait for. */
    private final Predicate<Allocation> awaited;

    private @Nullable ShareClaim claim;
    private long claimVersion;
    private @Nullable Spare spare;
    private long unblockedVersion = -1;

    private Reservation(NodeAssigner assigner, NodeInfo node, List<GpuInfo> gpus, Predicate<Allocation> awaited) {
        this.awaited = awaited;
        this.owner = assigner.workload();
        this.snapshot = assigner.snapshot();
        this.node = node;
        this.whole = assigner.victimRules().workload();
        this.earlierNominees = node.allocations().stream()
                .filter(allocation -> allocation.state() == Allocation.State.NOMINATED)
                .map(allocation -> allocation.order().uid())
                .collect(Collectors.toSet());
        this.uuids = gpus.stream().map(gpu -> gpu.gpu().uuid()).collect(Collectors.toSet());
    }

    /**
     * Chooses the unreserved GPUs that lack least, on a node where only Berth's pods are in the way.
     *
     * @param awaited the allocations whose end the workload may wait for
     */
    public static Optional<Reservation> choose(
            NodeAssigner assigner, Collection<NodeInfo> nodes, Predicate<Allocation> awaited) {
        GpuRequirement requirement = assigner.workload().requirement();
        Reservation best = null;
        long leastLacking = Long.MAX_VALUE;
        for (NodeInfo node : nodes) {
            if (lackingAtLeast(node, assigner.workload(), assigner.victimRules(), awaited) >= leastLacking
                    || assigner.mismatch(node).isPresent()) {
                continue;
            }
            Predicate<String> yields =
                    ids(node, allocation -> yields(assigner.workload(), assigner.snapshot(), allocation));
            Predicate<String> gone = yields.or(ids(node, awaited));
            ToLongFunction<GpuInfo> lacking = gpu -> Math.max(0, requirement.sizeOn(gpu.gpu()) - gpu.freeMiB(yields));
            List<GpuInfo> gpus = assigner.suitable(node).stream()
                    .filter(gpu -> requirement.refusalBy(gpu.gpu()).isEmpty()
                            && !isReserved(node, gpu, assigner.victimRules())
                            && gpu.fits(requirement, gone))
                    .sorted(Comparator.comparingLong(lacking))
                    .limit(requirement.gpus())
                    .toList();
            long sum = gpus.stream().mapToLong(lacking).sum();
            if (gpus.size() == requirement.gpus()
                    && sum < leastLacking
                    && assigner.conflict(node, gone).isEmpty()) {
                best = new Reservation(assigner, node, gpus, awaited);
                leastLacking = sum;
            }
        }
        return Optional.ofNullable(best);
    }

    /** A quick test that rules most nodes out: whether it has enough GPUs that could be reserved for the workload. */
    public static boolean isPossible(NodeInfo node, VictimRules rules, Predicate<Allocation> awaited) {
        return lackingAtLeast(node, rules.workload(), rules, awaited) < Long.MAX_VALUE;
    }

    /** A bound on the MiB that the node's best GPUs lack. It is the largest number if they could never be enough. */
    private static long lackingAtLeast(
            NodeInfo node, PendingWorkload workload, VictimRules rules, Predicate<Allocation> awaited) {
        long[] lacking = new long[node.gpus().size()];
        int possible = 0;
        for (GpuInfo gpu : node.gpus()) {
            long shortMiB = workload.requirement().sizeOn(gpu.gpu())
                    - gpu.gpu().usableMiB()
                    + gpu.gpu().otherMiB();
            long awaitedMiB = 0;
            for (Allocation allocation : gpu.allocations()) {
                long held = workload.mayPreempt(allocation) || allocation.state() == Allocation.State.LEAVING
                        ? 0
                        : allocation.on(gpu.gpu());
                shortMiB += held;
                awaitedMiB += awaited.test(allocation) ? held : 0;
            }
            if (shortMiB <= awaitedMiB && !isReserved(node, gpu, rules)) {
                lacking[possible++] = Math.max(0, shortMiB);
            }
        }
        if (possible < workload.requirement().gpus()) {
            return Long.MAX_VALUE;
        }
        Arrays.sort(lacking, 0, possible);
        long sum = 0;
        for (int i = 0; i < workload.requirement().gpus(); i++) {
            sum += lacking[i];
        }
        return sum;
    }

    public PendingWorkload owner() {
        return owner;
    }

    public NodeInfo node() {
        return node;
    }

    /** Whether a service that the owner may neither wait for nor preempt has come into its way, by being ahead in the queue. */
    public boolean isBlocked() {
        if (unblockedVersion == node.version()) {
            return false;
        }
        Predicate<String> gone = ids(
                node,
                allocation -> !allocation.isService()
                        || awaited.test(allocation)
                        || owner.mayPreempt(allocation)
                        || snapshot.absentLater(allocation.id()));
        if (node.gpus().stream()
                .anyMatch(gpu -> uuids.contains(gpu.gpu().uuid()) && !gpu.fits(owner.requirement(), gone))) {
            return true;
        }
        unblockedVersion = node.version();
        return false;
    }

    boolean admits(NodeAssigner assigner, Gpu gpu) {
        PendingWorkload workload = assigner.workload();
        boolean couldBePreempted =
                owner.mayPreempt() && workload.preemptible() && owner.rank().outranks(workload.rank());
        if (couldBePreempted
                || earlierNominees.contains(workload.order().uid())
                || workload.order().equals(owner.order())
                || isPassedBy(assigner.victimRules())) {
            return true;
        }
        if (whole.gang().isPresent()) {
            return !uuids.contains(gpu.uuid());
        }
        if (spare == null || spare.nodeVersion != node.version()) {
            spare = measure();
        }
        return workload.needs().info().requests().shortageIn(spare.resources).isEmpty()
                && workload.requirement().sizeOn(gpu) <= spare.mib.getOrDefault(gpu.uuid(), Long.MAX_VALUE)
                && spare.pods.getOrDefault(gpu.uuid(), 1L) > 0;
    }

    /** Of two workloads at least one passes the other, or they could each keep the other out. Age decides where shares do not. */
    private boolean isPassedBy(VictimRules other) {
        PendingWorkload workload = other.workload();
        if (workload.rank().queue().equals(owner.rank().queue())) {
            return workload.order().compareTo(owner.order()) < 0;
        }
        return other.claim().passesReservationOf(owner.rank().queue())
                || (!workload.order().queuedAt().isAfter(owner.order().queuedAt())
                        && !ownerClaim().passesReservationOf(workload.rank().queue()));
    }

    private ShareClaim ownerClaim() {
        if (claim == null || claimVersion != snapshot.shares().version()) {
            claim = snapshot.claimFor(whole);
            claimVersion = snapshot.shares().version();
        }
        return claim;
    }

    private Spare measure() {
        Predicate<String> yields = ids(node, allocation -> yields(owner, snapshot, allocation));
        Predicate<String> earlier = ids(
                node,
                allocation ->
                        !allocation.order().queuedAt().isAfter(owner.order().queuedAt()));
        Map<String, Long> mib = new HashMap<>();
        Map<String, Long> pods = new HashMap<>();
        for (GpuInfo info : node.gpus()) {
            Gpu gpu = info.gpu();
            if (uuids.contains(gpu.uuid())) {
                Map<Boolean, List<Long>> sizes = info.allocations().stream()
                        .filter(allocation -> !yields.test(allocation.id()))
                        .collect(Collectors.partitioningBy(
                                allocation -> earlier.test(allocation.id()),
                                Collectors.mapping(allocation -> allocation.on(gpu), Collectors.toList())));
                List<Long> later = sizes.getOrDefault(false, List.of());
                long taken = later.stream().mapToLong(Long::longValue).sum();
                long lacking = owner.requirement().sizeOn(gpu) - info.freeMiB(yields) - taken;
                mib.put(gpu.uuid(), leastLeftOver(sizes.getOrDefault(true, List.of()), lacking) - taken);
                pods.put(gpu.uuid(), owner.requirement().exclusive() ? 0L : info.maxPods() - 1L - later.size());
            }
        }
        Resources resources = snapshot.occupancy()
                .free(node.facts(), yields.or(earlier))
                .minus(owner.needs().info().requests());
        return new Spare(mib, pods, resources, node.version());
    }

    /** A reservation for a workload further back in the queue does not count, since it cannot bar this one. */
    private static boolean isReserved(NodeInfo node, GpuInfo gpu, VictimRules rules) {
        for (Reservation other : node.reservations()) {
            if (other.uuids.contains(gpu.gpu().uuid()) && !other.isPassedBy(rules)) {
                return true;
            }
        }
        return false;
    }

    /** Whether the allocation is leaving, or the workload could preempt it as soon as that would help. */
    public static boolean yields(PendingWorkload workload, ClusterSnapshot snapshot, Allocation allocation) {
        if (snapshot.absentLater(allocation.id()) || !workload.mayPreempt(allocation)) {
            return snapshot.absentLater(allocation.id());
        }
        List<Allocation> victims = snapshot.allocations().withGangs(List.of(allocation), snapshot::absentLater);
        return victims.stream().allMatch(workload::mayPreempt) && snapshot.mayEvict(victims);
    }

    private static Predicate<String> ids(NodeInfo node, Predicate<Allocation> wanted) {
        Set<String> ids = new HashSet<>();
        for (Allocation allocation : node.allocations()) {
            if (wanted.test(allocation)) {
                ids.add(allocation.id());
            }
        }
        return ids::contains;
    }

    /** The least by which some of these sizes can add up to more than is lacking. Bit n is set if a sum of n exists. */
    private static long leastLeftOver(List<Long> sizes, long lacking) {
        if (lacking <= 0) {
            return -lacking;
        }
        BigInteger sums = BigInteger.ONE;
        for (long size : sizes) {
            sums = sums.or(sums.shiftLeft(Math.toIntExact(size)));
        }
        return Math.max(0, sums.shiftRight(Math.toIntExact(lacking)).getLowestSetBit());
    }
}
