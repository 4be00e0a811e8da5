package dev.berth.operator.autoscaling;

import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.share.MicroGpus;
import dev.berth.operator.placement.share.QueueAccount;
import dev.berth.operator.placement.share.QueueCap;
import dev.berth.request.GpuModels;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What the quotas and the GpuQueues' limits leave for waiting pods. The scheduler judges each workload alone, and this adds them up. */
final class WaiterBudget {
    /** Until a node shows what its GPUs are, a pod counts for the least that it could on GPUs between these sizes. */
    private static final long SMALLEST_GPU_MIB = 4 * 1024;

    private static final long LARGEST_GPU_MIB = 288 * 1024;

    /** One pod of the group, on GPUs like this one if any is known. */
    record Need(WaiterGroup group, Optional<Gpu> gpu) {
        long grantMiB() {
            GpuRequirement requirement = group.requirement();
            return requirement.gpus()
                    * gpu.map(requirement::sizeOn)
                            .orElseGet(() -> requirement.vram().on(SMALLEST_GPU_MIB));
        }

        long microGpus() {
            GpuRequirement requirement = group.requirement();
            return gpu.map(requirement::chargeOn)
                    .orElseGet(() -> requirement.gpus()
                            * MicroGpus.ofGrant(
                                    requirement.vram().on(LARGEST_GPU_MIB), LARGEST_GPU_MIB, requirement.exclusive()));
        }

        boolean countsIn(QueueAccount account) {
            List<String> models = gpu.map(each -> List.of(each.model()))
                    .orElse(group.requirement().models().names());
            return account.model().isEmpty()
                    || (!models.isEmpty()
                            && models.stream()
                                    .allMatch(name -> !name.startsWith(GpuModels.EXCLUDE) && account.covers(name)));
        }
    }

    private final ClusterSnapshot snapshot;
    private final Map<String, Long> takenMiB = new HashMap<>();
    private final Map<QueueCap, Long> takenMicroGpus = new HashMap<>();

    WaiterBudget(ClusterSnapshot snapshot) {
        this.snapshot = snapshot;
    }

    /** Counts all the pods of one workload, or none if together they would pass a limit. */
    boolean take(String namespace, List<Need> needs) {
        long totalMiB = takenMiB.getOrDefault(namespace, 0L)
                + needs.stream().mapToLong(Need::grantMiB).sum();
        Map<QueueCap, Long> totals = new HashMap<>();
        for (Need need : needs) {
            need.group.caps().stream()
                    .filter(cap -> need.countsIn(cap.account()))
                    .forEach(cap -> totals.merge(cap, need.microGpus(), Long::sum));
        }
        totals.replaceAll((cap, more) -> more + takenMicroGpus.getOrDefault(cap, 0L));
        if (totalMiB > snapshot.quotaLeftMiB(namespace)
                || totals.entrySet().stream()
                        .anyMatch(total -> total.getValue() > total.getKey().roomLater())) {
            return false;
        }
        takenMiB.put(namespace, totalMiB);
        takenMicroGpus.putAll(totals);
        return true;
    }
}
