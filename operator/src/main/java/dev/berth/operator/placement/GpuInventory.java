package dev.berth.operator.placement;

import dev.berth.request.Sizes;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BinaryOperator;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** The cluster's GPUs as if they were all empty and in service. */
public final class GpuInventory {
    private static final int MATCHES_KEPT = 4096;
    /** The GPUs that could hold a requirement. */
    record Match(GpuRequirement requirement, Set<String> models) implements Predicate<Gpu> {
        @Override
        public boolean test(Gpu gpu) {
            return models.contains(gpu.model()) && requirement.vram().on(gpu.usableMiB()) <= gpu.usableMiB();
        }
    }

    /** One node for each set of GPUs. */
    private final List<NodeState> nodes;

    private final Set<String> models;

    /** The largest GPU of each product. */
    private final Collection<Gpu> products;

    private final GpuPacker.Scale scale;
    private final boolean complete;
    private final Map<GpuRequirement, Match> matches = new HashMap<>();
    private final Map<GpuRequirement, OptionalLong> smallest = new HashMap<>();

    GpuInventory(List<NodeState> all) {
        this.scale = GpuPacker.Scale.of(all);
        this.complete = all.stream().noneMatch(NodeState::reportExpected);
        Set<List<List<Object>>> seen = new HashSet<>();
        this.nodes = all.stream()
                .filter(node -> seen.add(node.gpus().stream()
                        .map(gpu ->
                                List.<Object>of(gpu.model(), gpu.usableMiB(), gpu.otherMiB(), gpu.exclusiveProcess()))
                        .toList()))
                .toList();
        this.models = nodes.stream()
                .flatMap(node -> node.gpus().stream())
                .map(Gpu::model)
                .collect(Collectors.toCollection(TreeSet::new));
        this.products = nodes.stream()
                .flatMap(node -> node.gpus().stream())
                .collect(Collectors.toMap(
                        Gpu::model, gpu -> gpu, BinaryOperator.maxBy(Comparator.comparingLong(Gpu::usableMiB))))
                .values();
    }

    /** Whether every GPU node has reported, so that a request which fits no GPU can be rejected. */
    public boolean isComplete() {
        return complete;
    }

    GpuPacker.Scale scale() {
        return scale;
    }

    Match match(GpuRequirement requirement) {
        if (matches.size() > MATCHES_KEPT && !matches.containsKey(requirement)) {
            matches.clear();
            smallest.clear();
        }
        return matches.computeIfAbsent(
                requirement,
                _ -> new Match(
                        requirement,
                        models.stream().filter(requirement.models()::accept).collect(Collectors.toSet())));
    }

    /** The least that a grant for this requirement could add up to; empty if no node could hold it. */
    public OptionalLong smallestGrantMiB(GpuRequirement requirement) {
        Match match = match(requirement);
        return smallest.computeIfAbsent(
                requirement,
                _ -> nodes.stream()
                        .map(node -> node.gpus().stream()
                                .filter(match)
                                .mapToLong(requirement::sizeOn)
                                .sorted()
                                .limit(requirement.gpus())
                                .summaryStatistics())
                        .filter(sizes -> sizes.getCount() == requirement.gpus())
                        .mapToLong(sizes -> sizes.getSum())
                        .min());
    }

    /** The least that the grants of all the workload's pods could add up to; empty if no node could hold one of them. */
    public OptionalLong smallestGrantMiB(PendingWorkload workload) {
        long sum = 0;
        for (PendingWorkload member : workload.members()) {
            OptionalLong least = smallestGrantMiB(member.requirement());
            if (least.isEmpty()) {
                return least;
            }
            sum += least.getAsLong();
        }
        return OptionalLong.of(sum);
    }

    /** What the workload would count for in its queue, by the product name of each GPU that could hold one of its pods. */
    public Map<String, Long> needsByProduct(PendingWorkload workload) {
        Map<GpuRequirement, Integer> counts = new HashMap<>();
        workload.members().forEach(member -> counts.merge(member.requirement(), 1, Integer::sum));
        Map<String, Long> needs = new TreeMap<>();
        for (Gpu gpu : products) {
            if (counts.keySet().stream()
                    .anyMatch(requirement -> match(requirement).test(gpu))) {
                counts.forEach(
                        (requirement, count) -> needs.merge(gpu.model(), count * requirement.chargeOn(gpu), Long::sum));
            }
        }
        return needs;
    }

    /** Why no node could hold it. */
    public String shortfall(GpuRequirement requirement) {
        Match match = match(requirement);
        if (models.isEmpty()) {
            return "the cluster has no GPUs that Berth knows of";
        }
        if (match.models().isEmpty()) {
            return "the cluster's models are " + String.join(", ", models);
        }
        long most = nodes.stream()
                .mapToLong(node -> node.gpus().stream().filter(match).count())
                .max()
                .orElse(0);
        if (most > 0) {
            return "no node has more than " + most + " of such GPUs";
        }
        long largest = nodes.stream()
                .flatMap(node -> node.gpus().stream())
                .filter(gpu -> match.models().contains(gpu.model()))
                .mapToLong(Gpu::usableMiB)
                .max()
                .orElse(0);
        return "the largest GPU has " + Sizes.format(largest) + " usable";
    }
}
