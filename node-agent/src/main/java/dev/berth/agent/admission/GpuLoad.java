package dev.berth.agent.admission;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.api.GrantAnswer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Divides a GPU's used memory between the pods that are booked on it and everything else. */
public final class GpuLoad {
    /**
     * A driver may count a few MiB as used that it lists under no process. If they counted as unmanaged, a request for
     * the whole GPU would never fit.
     */
    static final long UNLISTED_ALLOWANCE_MIB = 16;

    private static final Comparator<GpuProcess> LARGEST_FIRST = Comparator.comparingLong(
                    (GpuProcess process) -> -process.listed().usedMiB().orElse(0))
            .thenComparingLong(process -> process.listed().pid());

    private final GpuDevice gpu;
    private final List<GrantAnswer> bookings;
    private final Map<String, Long> useByPod = new HashMap<>();
    private final List<GpuProcess> unmanagedProcesses;

    public GpuLoad(GpuDevice gpu, GrantLedger ledger) {
        this.gpu = gpu;
        this.bookings = ledger.bookingsOn(gpu.uuid());
        this.unmanagedProcesses = new ArrayList<>(gpu.processes());
        for (GrantAnswer booking : bookings) {
            useByPod.put(booking.pod().uid(), listedMiB(booking));
            unmanagedProcesses.removeIf(
                    process -> process.belongsTo(booking.pod().uid()));
        }
        unmanagedProcesses.sort(LARGEST_FIRST);
        if (gpu.measured()) {
            shareOutUnlisted();
        }
    }

    public List<GrantAnswer> bookings() {
        return bookings;
    }

    public int pods() {
        return useByPod.size();
    }

    /** Returns the processes that belong to no booking on this GPU, largest first. */
    public List<GpuProcess> unmanagedProcesses() {
        return Collections.unmodifiableList(unmanagedProcesses);
    }

    public long useMiB(GrantAnswer booking) {
        return useByPod.getOrDefault(booking.pod().uid(), 0L);
    }

    public long grantedMiB() {
        return bookings.stream().mapToLong(this::grantMiB).sum();
    }

    /** Returns the booked memory. Each booking counts with its grant or its use, whichever is more. */
    public long bookedMiB() {
        return bookings.stream()
                .mapToLong(booking -> Math.max(grantMiB(booking), useMiB(booking)))
                .sum();
    }

    public long otherMiB() {
        long otherMiB = Math.max(0, notBookedMiB());
        long listedMiB = GpuProcess.listedMiB(unmanagedProcesses);
        return otherMiB - listedMiB > UNLISTED_ALLOWANCE_MIB ? otherMiB : Math.min(otherMiB, listedMiB);
    }

    public long freeMiB() {
        return gpu.memory().usableMiB() - bookedMiB() - otherMiB();
    }

    /**
     * Where the driver does not say what a pod's process holds, the pod is taken to hold the unlisted memory up to its
     * grant. The rest stays "other", so that all of the GPU's use counts, and none of it twice.
     */
    private void shareOutUnlisted() {
        long unlistedMiB = notBookedMiB() - GpuProcess.listedMiB(unmanagedProcesses);
        for (GrantAnswer booking : bookings) {
            if (unlistedMiB > 0
                    && gpu.processesOf(booking.pod().uid()).stream()
                            .anyMatch(process -> process.listed().usedMiB().isEmpty())) {
                long shareMiB = Math.clamp(grantMiB(booking) - useMiB(booking), 0, unlistedMiB);
                useByPod.merge(booking.pod().uid(), shareMiB, Long::sum);
                unlistedMiB -= shareMiB;
            }
        }
    }

    private long notBookedMiB() {
        return gpu.memory().usedMiB()
                - useByPod.values().stream().mapToLong(Long::longValue).sum();
    }

    private long listedMiB(GrantAnswer booking) {
        return gpu.measured()
                ? GpuProcess.listedMiB(gpu.processesOf(booking.pod().uid()))
                : shares(booking).mapToLong(GrantAnswer.Use::usedMiB).sum();
    }

    public long grantMiB(GrantAnswer booking) {
        long grantMiB = 0;
        for (GrantAnswer.Use use : booking.gpus()) {
            grantMiB += use.uuid().equals(gpu.uuid()) ? use.vramMiB() : 0;
        }
        return grantMiB;
    }

    private Stream<GrantAnswer.Use> shares(GrantAnswer booking) {
        return booking.gpus().stream().filter(use -> use.uuid().equals(gpu.uuid()));
    }
}
