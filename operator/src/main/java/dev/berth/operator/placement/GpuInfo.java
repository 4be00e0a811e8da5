package dev.berth.operator.placement;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** A GPU in the snapshot, with the allocations on it. */
public final class GpuInfo {
    private final Gpu gpu;
    private final int maxPods;
    private final List<Allocation> allocations = new ArrayList<>();

    GpuInfo(Gpu gpu, int maxPods) {
        this.gpu = gpu;
        this.maxPods = gpu.exclusiveProcess() ? 1 : maxPods;
    }

    public Gpu gpu() {
        return gpu;
    }

    public int maxPods() {
        return maxPods;
    }

    public List<Allocation> allocations() {
        return allocations;
    }

    /** The free memory, if the allocations whose IDs are {@code absent} were not there. */
    public long freeMiB(Predicate<String> absent) {
        long free = gpu.usableMiB() - gpu.otherMiB();
        for (Allocation allocation : allocations) {
            free -= absent.test(allocation.id()) ? 0 : allocation.on(gpu);
        }
        return free;
    }

    int pods(Predicate<String> absent) {
        int pods = 0;
        for (Allocation allocation : allocations) {
            pods += absent.test(allocation.id()) ? 0 : 1;
        }
        return pods;
    }

    public boolean fits(GpuRequirement requirement, Predicate<String> absent) {
        int pods = 0;
        for (Allocation allocation : allocations) {
            if (!absent.test(allocation.id())) {
                if (allocation.exclusive() || requirement.exclusive()) {
                    return false;
                }
                pods++;
            }
        }
        return pods < maxPods && requirement.sizeOn(gpu) <= freeMiB(absent);
    }

    /** How many such pods it could take. */
    public long copiesOf(GpuRequirement requirement, Predicate<String> absent) {
        if (!fits(requirement, absent)) {
            return 0;
        }
        return requirement.exclusive()
                ? 1
                : Math.min(maxPods - pods(absent), freeMiB(absent) / requirement.sizeOn(gpu));
    }

    /** Empty if it can take no more pods. */
    Optional<FreeCapacity.Slot> slot(Predicate<String> absent) {
        int pods = pods(absent);
        long free = freeMiB(absent);
        return free > 0 && pods < maxPods && gpu.unavailable().isEmpty()
                ? Optional.of(new FreeCapacity.Slot(
                        gpu.model(),
                        gpu.usableMiB(),
                        gpu.usableMiB() - gpu.otherMiB(),
                        free,
                        pods == 0,
                        pods + 1 == maxPods))
                : Optional.empty();
    }
}
