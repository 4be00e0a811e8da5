package dev.berth.cli.queue;

import dev.berth.api.GpuStatus;
import dev.berth.cli.model.Machine;
import dev.berth.cli.model.Workload;
import dev.berth.cli.text.Figures;
import dev.berth.request.GpuRequest;
import dev.berth.request.Sizes;
import dev.berth.request.Vram;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What stands between a request and one card. The planner's own word is the workload's message; this adds the figures.
 *
 * @param holders the pods on the card
 */
record NearCard(
        String node,
        int index,
        String model,
        long neededMiB,
        long freeMiB,
        Obstacle obstacle,
        String detail,
        List<Holder> holders) {
    private static final int LISTED = 3;

    /** From the nearest to the farthest. */
    enum Obstacle {
        None,
        Occupied,
        Unavailable,
        TooSmall,
        OtherModel
    }

    /** {@code priority} is absent if the user may not see the pod's workload. */
    record Holder(String pod, long bookedMiB, @Nullable Integer priority) {}

    /** {@code workloads} is by pod UID. */
    static List<NearCard> nearest(GpuRequest request, List<Machine> machines, Map<String, Workload> workloads) {
        return machines.stream()
                .flatMap(machine -> machine.status().gpus().stream().map(card -> of(request, machine, card, workloads)))
                .sorted(Comparator.comparing(NearCard::obstacle)
                        .thenComparingLong(card -> card.neededMiB() - card.freeMiB())
                        .thenComparing(NearCard::node)
                        .thenComparingInt(NearCard::index))
                .limit(Math.max(LISTED, request.gpus()))
                .toList();
    }

    private static NearCard of(GpuRequest request, Machine machine, GpuStatus card, Map<String, Workload> workloads) {
        List<Machine.Tenant> tenants = machine.tenants(card);
        long needed = request.vram()
                .on(request.vram() instanceof Vram.WholeCard ? card.usableMiB() - card.otherMiB() : card.usableMiB());
        long free = machine.freeMiB(card);
        Obstacle obstacle = Obstacle.Occupied;
        String detail;
        if (!request.models().accept(card.model())) {
            obstacle = Obstacle.OtherModel;
            detail = "is not one of " + String.join(", ", request.models().names());
        } else if (needed > card.usableMiB() && card.usableMiB() > 0) {
            obstacle = Obstacle.TooSmall;
            detail = "has only " + Sizes.format(card.usableMiB()) + " even when empty";
        } else if (!card.available()) {
            obstacle = Obstacle.Unavailable;
            detail = "is unavailable: " + card.reason();
        } else if (tenants.stream()
                .anyMatch(tenant -> request.exclusive() || tenant.grant().exclusive())) {
            detail = request.exclusive() ? "is in use, and the request is Exclusive" : "is held exclusively";
        } else if (card.exclusiveProcess() && !tenants.isEmpty()) {
            detail = "is in use, and its compute mode is EXCLUSIVE_PROCESS";
        } else if (needed > free) {
            detail = "has " + Figures.memory(free) + " free, " + Figures.memory(needed - free) + " too little"
                    + (card.otherMiB() > 0 ? "; " + Figures.memory(card.otherMiB()) + " is held outside Berth" : "");
        } else if (tenants.size() >= machine.spec().policyOrDefaults().maxPodsPerGpu()) {
            detail = "has its maxPodsPerGpu of " + tenants.size();
        } else {
            obstacle = Obstacle.None;
            detail = "has the memory; the reason above is what keeps it off";
        }
        return new NearCard(
                machine.name(),
                card.index(),
                card.model(),
                needed,
                free,
                obstacle,
                detail,
                tenants.stream()
                        .map(tenant -> new Holder(
                                tenant.pod().qualifiedName(),
                                tenant.bookedMiB(),
                                Optional.ofNullable(workloads.get(tenant.pod().uid()))
                                        .map(Workload::priority)
                                        .orElse(null)))
                        .toList());
    }
}
