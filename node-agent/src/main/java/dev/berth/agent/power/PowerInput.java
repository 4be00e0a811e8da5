package dev.berth.agent.power;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.power.energy.EnergyLedger;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuShare;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.api.PowerPolicySpec;
import dev.berth.api.UnmanagedPod;
import dev.berth.usage.VramPeak;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What power control needs to know of the cluster: the pods that hold GPUs, the policy, and each pod's priority by UID. */
public record PowerInput(
        List<GrantAnswer> bookings,
        List<UnmanagedPod> unmanagedPods,
        GpuNodeSpec spec,
        Map<String, Integer> priorityByPod) {
    public Set<String> podUids() {
        return attribution().pods().keySet();
    }

    /** Nothing is tuned on a node that Berth only watches, because the pods there have not asked for Berth. */
    public PowerPolicySpec policy() {
        return spec.devicePlugin() ? spec.policyOrDefaults().observingOnly() : spec.policyOrDefaults();
    }

    EnergyLedger.Attribution attribution() {
        Map<String, PodRef> pods = new HashMap<>();
        bookings.forEach(booking -> pods.put(booking.pod().uid(), booking.pod()));
        unmanagedPods.forEach(found -> pods.put(found.pod().uid(), found.pod()));
        return new EnergyLedger.Attribution(
                pods,
                Optional.ofNullable(spec.policyName()),
                spec.policyOrDefaults().gridKgCo2PerKwh());
    }

    /** Returns what each pod holds now on its fullest GPU. What its cap has refused raises the suggestion. */
    Map<PodRef, VramPeak> vramByPod(GpuSnapshot snapshot) {
        Map<PodRef, VramPeak> held = new HashMap<>();
        for (GrantAnswer booking : bookings) {
            long wantedMiB = Optional.ofNullable(booking.cap())
                    .map(GrantAnswer.Cap::suggestedMiB)
                    .orElse(0L);
            held.put(booking.pod(), vramOf(booking.gpus(), snapshot).max(new VramPeak(0, 0, wantedMiB)));
        }
        unmanagedPods.forEach(found -> held.put(found.pod(), vramOf(found.gpus(), snapshot)));
        return held;
    }

    private static VramPeak vramOf(List<GrantAnswer.Use> uses, GpuSnapshot snapshot) {
        return uses.stream()
                .map(use -> VramPeak.of(
                        use.vramMiB(),
                        use.usedMiB(),
                        snapshot.gpu(use.uuid())
                                .map(gpu -> gpu.memory().usableMiB())
                                .orElse(0L)))
                .reduce(VramPeak.NONE, VramPeak::max);
    }

    /** Returns whether the GPU has no process, and no pod that may be starting one. */
    boolean isVacant(GpuDevice gpu) {
        Stream<String> booked =
                bookings.stream().flatMap(booking -> booking.gpus().stream()).map(GrantAnswer.Use::uuid);
        Stream<String> proposed =
                spec.grants().stream().flatMap(grant -> grant.gpus().stream()).map(GpuShare::uuid);
        return gpu.measured()
                && gpu.processes().isEmpty()
                && Stream.concat(booked, proposed).noneMatch(gpu.uuid()::equals);
    }
}
