package dev.berth.operator.placement;

import dev.berth.api.GpuShare;
import dev.berth.api.Grant;
import dev.berth.operator.placement.share.MicroGpus;
import dev.berth.request.GpuModels;
import dev.berth.request.GpuRequest;
import dev.berth.request.Vram;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The part of a request that decides which GPUs will do. {@code uuids} is empty, unless only these GPUs will. */
public record GpuRequirement(Vram vram, int gpus, boolean exclusive, GpuModels models, Set<String> uuids) {
    private static final Set<String> OPEN_TO_THAWS = Set.of("cordoned", "driver_upgrade");

    public GpuRequirement(Vram vram, int gpus, boolean exclusive, GpuModels models) {
        this(vram, gpus, exclusive, models, Set.of());
    }

    /** What a frozen pod needs, which is its grant on the GPUs that it had. */
    public static GpuRequirement of(Grant grant) {
        return new GpuRequirement(
                new Vram.Size(
                        grant.gpus().stream().mapToLong(GpuShare::vramMiB).min().orElseThrow()),
                grant.gpus().size(),
                grant.exclusive(),
                GpuModels.ANY,
                grant.gpus().stream().map(GpuShare::uuid).collect(Collectors.toUnmodifiableSet()));
    }

    public static GpuRequirement of(GpuRequest request) {
        return new GpuRequirement(request.vram(), request.gpus(), request.exclusive(), request.models());
    }

    boolean isThaw() {
        return !uuids.isEmpty();
    }

    /** Returns why the GPU is closed to it. A thaw is no new work, so it passes a cordon and a driver upgrade. */
    public Optional<String> refusalBy(Gpu gpu) {
        return isThaw() ? gpu.unavailable().filter(reason -> !OPEN_TO_THAWS.contains(reason)) : gpu.unavailable();
    }

    /** Returns why the node is closed to it. An upgrade waits for a frozen pod, which must be thawed before it can end. */
    public Optional<String> refusalBy(NodeState node) {
        return isThaw()
                ? node.unavailable().filter(reason -> !reason.equals(NodeState.UPGRADING_DRIVER))
                : node.unavailable();
    }

    /** The MiB that a grant on this GPU would be. A whole GPU means all that other processes have left of it. */
    public long sizeOn(Gpu gpu) {
        long restMiB = gpu.usableMiB() - gpu.otherMiB();
        long sizeMiB = sizeOn(gpu.usableMiB(), restMiB);
        return gpu.exclusiveProcess() ? Math.max(restMiB, sizeMiB) : sizeMiB;
    }

    /** What its grant on GPUs like this one would count for in its queue, in {@link MicroGpus}. */
    public long chargeOn(Gpu gpu) {
        return gpus * MicroGpus.ofGrant(sizeOn(gpu), gpu.usableMiB(), exclusive);
    }

    long sizeOn(long usableMiB, long restMiB) {
        if (vram instanceof Vram.WholeGpu) {
            return Math.max(1, restMiB);
        }
        return exclusive ? Math.max(restMiB, vram.on(usableMiB)) : vram.on(usableMiB);
    }

    public String text() {
        String any = gpus == 1 ? "a GPU" : gpus + " GPUs of one node";
        String own = gpus == 1 ? "its own GPU" : "its own GPUs";
        String count = uuids.isEmpty() ? any : own;
        String amount = vram instanceof Vram.WholeGpu ? "all of " : vram.text() + (gpus == 1 ? " on " : " on each of ");
        return amount
                + count
                + (models.names().isEmpty() ? "" : " (" + String.join(" or ", models.names()) + ")")
                + (exclusive ? ", unshared" : "");
    }
}
