package dev.berth.agent.admission;

import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.api.FreezeReport;
import dev.berth.api.GpuShare;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodNaming;
import dev.berth.request.Text;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Accepts or refuses grants. It goes by the ledger and by the memory that NVML has measured. */
public final class GrantAdmission {
    private static final int NAMED_UNMANAGED = 3;

    private GrantAdmission() {}

    /** Answers each grant that has no answer yet, in order. The ledger must have been settled on the same snapshot. */
    public static GrantLedger decide(
            GrantLedger settled, List<Grant> proposed, GpuSnapshot snapshot, AdmissionPolicy policy) {
        GrantLedger ledger = settled;
        boolean answered = false;
        for (Grant grant : proposed) {
            if (ledger.answer(grant.id()).isEmpty()) {
                Optional<String> refusal = findRefusal(grant, ledger, snapshot, policy);
                ledger = refusal.isPresent() ? ledger.refuse(grant, refusal.get()) : ledger.accept(grant);
                answered = true;
            }
        }
        return answered ? ledger.measure(snapshot) : settled;
    }

    /** Judges a frozen pod's grant as it would a new one, and returns why it may not be thawed now. */
    public static Optional<String> findThawRefusal(
            GrantAnswer booking, GrantLedger ledger, GpuSnapshot snapshot, AdmissionPolicy policy) {
        List<GpuShare> shares = booking.gpus().stream()
                .map(use -> new GpuShare(use.uuid(), use.vramMiB()))
                .toList();
        return findRefusal(
                new Grant(booking.id(), booking.pod(), shares, booking.exclusive(), 0, false),
                ledger.freeze(
                        booking.id(),
                        Optional.of(new FreezeReport(null, FreezeReport.State.Frozen, null, null, false))),
                snapshot.withGpus(snapshot.gpus().stream()
                        .map(gpu -> gpu.withoutPod(booking.pod().uid()))
                        .toList()),
                policy);
    }

    /**
     * Returns why the memory that a frozen pod held does not fit, which may be more than its grant. A restore that runs out
     * of memory fails for good. It may use the headroom, and what running neighbours leave of their grants, as the pod did
     * before.
     *
     * @param heldMiB by GPU UUID
     */
    public static Optional<String> findRestoreShortage(
            GrantAnswer booking,
            Map<String, Long> heldMiB,
            GrantLedger ledger,
            GpuSnapshot snapshot,
            long headroomMiB) {
        for (GpuDevice whole : snapshot.gpus()) {
            GpuDevice gpu = whole.withoutPod(booking.pod().uid());
            GpuLoad load = new GpuLoad(gpu, ledger);
            long arrivingMiB = load.bookings().stream()
                    .filter(other -> !other.id().equals(booking.id()) && (other.paused() || load.useMiB(other) == 0))
                    .mapToLong(other -> Math.max(0, load.grantMiB(other) - load.useMiB(other)))
                    .sum();
            long freeMiB = Math.max(
                    0, gpu.memory().usableMiB() + headroomMiB - gpu.memory().usedMiB() - arrivingMiB);
            long neededMiB = heldMiB.getOrDefault(gpu.uuid(), 0L);
            if (neededMiB > freeMiB) {
                return Optional.of("GPU %s has %s MiB free, and the pod held %s MiB there."
                        .formatted(gpu.index(), freeMiB, neededMiB));
            }
        }
        return Optional.empty();
    }

    private static Optional<String> findRefusal(
            Grant grant, GrantLedger ledger, GpuSnapshot snapshot, AdmissionPolicy policy) {
        long gpus = grant.gpus().stream()
                .filter(share -> share.vramMiB() > 0)
                .map(GpuShare::uuid)
                .distinct()
                .count();
        if (gpus == 0 || gpus != grant.gpus().size()) {
            return Optional.of("A grant must name at least one GPU, each once and with at least 1 MiB.");
        }
        boolean thaw = ledger.answer(grant.id()).filter(GrantAnswer::frozen).isPresent();
        for (GpuShare share : grant.gpus()) {
            Optional<GpuDevice> gpu = snapshot.gpu(share.uuid());
            if (gpu.isEmpty()) {
                return Optional.of("The agent sees no GPU %s.".formatted(Text.quote(share.uuid())));
            }
            GpuLoad load = new GpuLoad(gpu.get(), ledger);
            Optional<String> obstacle = policy.closed(gpu.get(), load, thaw)
                    .map(reason -> "takes no new grants: " + reason + named(load.unmanagedProcesses()))
                    .or(() -> findObstacle(grant, share, gpu.get(), load, policy));
            if (obstacle.isPresent()) {
                return Optional.of("GPU %s %s.".formatted(gpu.get().index(), obstacle.get()));
            }
        }
        return Optional.empty();
    }

    private static Optional<String> findObstacle(
            Grant grant, GpuShare share, GpuDevice gpu, GpuLoad load, AdmissionPolicy policy) {
        for (GrantAnswer booking : load.bookings()) {
            // The operator repeats a refusal in an event, which the refused pod's namespace can read.
            String name = PodNaming.nameFor(grant.pod().namespace(), booking.pod());
            if (booking.exclusive()) {
                return Optional.of("is booked for %s alone".formatted(name));
            }
            if (gpu.computeMode() == ComputeMode.EXCLUSIVE_PROCESS) {
                return Optional.of("is in compute mode EXCLUSIVE_PROCESS, and %s is booked on it".formatted(name));
            }
            if (grant.exclusive()) {
                return Optional.of("cannot be had alone: %s is booked on it".formatted(name));
            }
        }
        if (load.pods() >= policy.maxPodsPerGpu()) {
            return Optional.of("holds %s pods, and maxPodsPerGpu is %s".formatted(load.pods(), policy.maxPodsPerGpu()));
        }
        if (share.vramMiB() > load.freeMiB()) {
            return Optional.of(
                    "has %s MiB free and %s MiB were asked: of %s MiB usable, %s are booked and %s held by unmanaged processes%s"
                            .formatted(
                                    Math.max(0, load.freeMiB()),
                                    share.vramMiB(),
                                    gpu.memory().usableMiB(),
                                    load.bookedMiB(),
                                    load.otherMiB(),
                                    named(load.unmanagedProcesses())));
        }
        return Optional.empty();
    }

    private static String named(List<GpuProcess> unmanagedProcesses) {
        if (unmanagedProcesses.isEmpty()) {
            return "";
        }
        return unmanagedProcesses.stream()
                .limit(NAMED_UNMANAGED)
                .map(unmanaged -> "PID " + unmanaged.listed().pid()
                        + unmanaged
                                .identity()
                                .map(who -> " " + Text.quote(who.name()))
                                .orElse(""))
                .collect(Collectors.joining(", ", " (", ")"));
    }
}
