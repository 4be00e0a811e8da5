package dev.berth.agent.ledger;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.process.Occupant;
import dev.berth.api.GpuStatus;
import dev.berth.api.GrantAnswer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Charges CUDA managed memory to the pods that hold it. NVML counts that memory in a GPU's use, but lists it under no
 * process, so its owner is inferred from who was on the GPU when it appeared.
 */
public final class ManagedMemory {
    /**
     * What one reading showed of a GPU's unlisted memory.
     *
     * @param unownedMiB the part that is not known to belong to the pods that are on the GPU now
     * @param uncertainMiB that, and the part that may belong to any of them; the rest belongs to the only one
     * @param pids the compute processes
     */
    private record Unlisted(long totalMiB, long unownedMiB, long uncertainMiB, Set<Long> pids) {}

    private final Map<String, Unlisted> byGpu = new HashMap<>();

    /**
     * Returns the survey with each pod's managed memory added to that of its first process.
     *
     * @param stored the GPUs as the status of this boot has them, which tells a restarted agent what belonged to no pod
     */
    public Survey charge(Survey survey, Ledger ledger, List<GpuStatus> stored) {
        List<Card> gpus = survey.cards().stream()
                .map(gpu -> listsEachProcess(gpu) ? charge(gpu, ledger.bookingsOn(gpu.uuid()), stored) : gpu)
                .toList();
        return new Survey(survey.driverVersion(), gpus, survey.complete(), survey.problems());
    }

    private static boolean listsEachProcess(Card gpu) {
        return gpu.measured()
                && gpu.occupants().stream()
                        .allMatch(process -> process.listed().usedMiB().isPresent());
    }

    private Card charge(Card gpu, List<GrantAnswer> bookings, List<GpuStatus> stored) {
        List<GrantAnswer> holders = bookings.stream()
                .filter(booking -> !processesOf(gpu, booking).isEmpty())
                .toList();
        Unlisted unlisted = follow(gpu, holders, stored);
        Unlisted last = requireNonNullElse(byGpu.put(gpu.uuid(), unlisted), unlisted);
        // A new process can show in the GPU's use one reading before it is listed.
        long certainMiB = Math.min(last.totalMiB(), unlisted.totalMiB()) - unlisted.uncertainMiB();
        long leftMiB = unlisted.totalMiB() - unlisted.unownedMiB();
        if (leftMiB <= CardLoad.UNLISTED_ALLOWANCE_MIB) {
            return gpu;
        }
        List<Occupant> charged = new ArrayList<>(gpu.occupants());
        for (GrantAnswer holder : holders) {
            List<Occupant> processes = processesOf(gpu, holder);
            // A guess never takes a pod over its grant, because the pod would be evicted for that.
            long shareMiB = Math.max(certainMiB, Math.clamp(grantMiB(gpu, holder) - listedMiB(processes), 0, leftMiB));
            charged.replaceAll(process -> process.equals(processes.getFirst()) ? plus(process, shareMiB) : process);
            leftMiB -= shareMiB;
        }
        return gpu.withOccupants(charged);
    }

    private Unlisted follow(Card gpu, List<GrantAnswer> holders, List<GpuStatus> stored) {
        long totalMiB = Math.max(0, gpu.memory().usedMiB() - listedMiB(gpu.occupants()));
        List<Occupant> compute = gpu.occupants().stream()
                .filter(process -> process.listed().kind() != GpuProcess.Kind.Graphics)
                .toList();
        Set<Long> pids = compute.stream().map(process -> process.listed().pid()).collect(Collectors.toSet());
        Unlisted last = byGpu.get(gpu.uuid());
        if (last == null) {
            long unownedMiB = stored.stream()
                    .filter(status -> status.uuid().equals(gpu.uuid()) && !holders.isEmpty())
                    .mapToLong(GpuStatus::otherMiB)
                    .reduce(totalMiB, Math::min);
            return new Unlisted(totalMiB, unownedMiB, totalMiB, pids);
        }
        // The driver can free a process's memory some time after it has stopped listing that process.
        boolean onlyPodsCanHaveTakenIt = pids.containsAll(last.pids())
                && compute.stream()
                        .allMatch(process -> holders.stream()
                                .anyMatch(
                                        holder -> process.belongsTo(holder.pod().uid())));
        long unownedRiseMiB = onlyPodsCanHaveTakenIt ? 0 : Math.max(0, totalMiB - last.totalMiB());
        return new Unlisted(
                totalMiB,
                holders.isEmpty() ? totalMiB : Math.min(totalMiB, last.unownedMiB() + unownedRiseMiB),
                onlyPodsCanHaveTakenIt && holders.size() == 1 ? Math.min(totalMiB, last.uncertainMiB()) : totalMiB,
                pids);
    }

    private static List<Occupant> processesOf(Card gpu, GrantAnswer booking) {
        return gpu.occupants().stream()
                .filter(process -> process.belongsTo(booking.pod().uid()))
                .toList();
    }

    private static long grantMiB(Card gpu, GrantAnswer booking) {
        return booking.gpus().stream()
                .filter(use -> use.uuid().equals(gpu.uuid()))
                .mapToLong(GrantAnswer.Use::vramMiB)
                .sum();
    }

    private static long listedMiB(List<Occupant> processes) {
        return processes.stream()
                .mapToLong(process -> process.listed().usedMiB().orElse(0))
                .sum();
    }

    private static Occupant plus(Occupant process, long mib) {
        GpuProcess listed = process.listed();
        return new Occupant(
                new GpuProcess(
                        listed.pid(),
                        listed.kind(),
                        OptionalLong.of(listed.usedMiB().orElse(0) + mib)),
                process.identity());
    }
}
