package dev.berth.operator.placement;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Measures the GPU that is free on a node but that a mix of requests is not expected to be able to use. For each kind
 * of request it is the mean of two views. One is what the next such pod could not use, which is the measure of Weng et
 * al., "Beware of Fragmentation" (ATC 2023). The other is what would be left if the node were filled with such pods,
 * which sees a shortage of CPU coming.
 */
final class FragmentationScore {
    private static final int KINDS_WEIGHED = 100;
    private static final int SLOTS_KEPT = 8192;

    /** The kinds of request that differ only in CPU and memory. */
    private record Family(GpuRequirement requirement, List<Kind> kinds) {}

    private record Kind(long milliCpu, long milliBytes, double weight) {}

    /** How many pods of a family fit in a slot, and the share of the GPU that they would fill. */
    private record Use(long copies, double filled) {}

    private final List<Family> families;
    private final double weight;
    private final Map<FreeCapacity.Slot, List<Use>> uses = new HashMap<>();

    FragmentationScore(Map<RequestShape, Integer> counts) {
        double total = counts.values().stream().mapToInt(Integer::intValue).sum();
        Map<GpuRequirement, List<Kind>> kinds = new LinkedHashMap<>();
        counts.entrySet().stream()
                .sorted(Map.Entry.<RequestShape, Integer>comparingByValue().reversed())
                .limit(KINDS_WEIGHED)
                .forEachOrdered(kind -> kinds.computeIfAbsent(kind.getKey().requirement(), _ -> new ArrayList<>())
                        .add(new Kind(kind.getKey().milliCpu(), kind.getKey().milliBytes(), kind.getValue() / total)));
        families = kinds.entrySet().stream()
                .map(each -> new Family(each.getKey(), each.getValue()))
                .toList();
        weight = kinds.values().stream()
                .flatMap(List::stream)
                .mapToDouble(Kind::weight)
                .sum();
    }

    /** Returns the fragmentation of this capacity, as a number of GPUs. */
    double in(FreeCapacity capacity) {
        int[] fitting = new int[families.size()];
        long[] places = new long[families.size()];
        double[] reachable = new double[families.size()];
        double[] fillable = new double[families.size()];
        for (FreeCapacity.Slot slot : capacity.slots()) {
            List<Use> byFamily = usesOf(slot);
            double share = slot.share();
            for (int i = 0; i < places.length; i++) {
                Use use = byFamily.get(i);
                if (use.copies > 0) {
                    fitting[i]++;
                    places[i] += use.copies;
                    reachable[i] += share;
                    fillable[i] += use.filled;
                }
            }
        }
        double usable = 0;
        for (int i = 0; i < places.length; i++) {
            if (fitting[i] >= families.get(i).requirement.gpus()) {
                usable += usableBy(families.get(i), capacity, places[i], reachable[i], fillable[i]);
            }
        }
        return weight * capacity.gpus() - usable;
    }

    private static double usableBy(
            Family family, FreeCapacity capacity, long places, double reachable, double fillable) {
        int gpus = family.requirement.gpus();
        long most = places / gpus;
        double usable = 0;
        for (Kind kind : family.kinds) {
            long pods = Math.min(
                    most,
                    Math.min(times(capacity.milliCpu(), kind.milliCpu), times(capacity.milliBytes(), kind.milliBytes)));
            usable += pods > 0 ? kind.weight * (reachable + fillable * pods * gpus / places) / 2 : 0;
        }
        return usable;
    }

    private List<Use> usesOf(FreeCapacity.Slot slot) {
        if (uses.size() > SLOTS_KEPT) {
            uses.clear();
        }
        return uses.computeIfAbsent(
                slot,
                _ -> families.stream()
                        .map(family -> use(slot, family.requirement))
                        .toList());
    }

    private static Use use(FreeCapacity.Slot slot, GpuRequirement requirement) {
        long size = slot.sizeOf(requirement);
        long copies = slot.fits(requirement) && requirement.models().accept(slot.model()) ? slot.freeMiB() / size : 0;
        return new Use(copies, (double) (copies * size) / slot.restMiB());
    }

    private static long times(long free, long need) {
        return need == 0 ? Long.MAX_VALUE : free / need;
    }
}
