package dev.berth.agent.unmanaged;

import static java.util.Objects.requireNonNull;

import dev.berth.agent.admission.GpuLoad;
import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.api.GrantAnswer;
import dev.berth.api.UnmanagedPod;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Matches the pods that have no grant with the GPUs that they hold. */
public final class UnmanagedPodFinder {
    private UnmanagedPodFinder() {}

    /** A pod holds each GPU on which it has a process, and as many empty GPUs as it takes to make up its limit. */
    public static List<UnmanagedPod> find(List<UnpinnedPod> pods, GpuSnapshot snapshot, GrantLedger ledger) {
        Map<String, List<GrantAnswer.Use>> usesByPod = new HashMap<>();
        pods.forEach(pod -> usesByPod.put(pod.ref().uid(), new ArrayList<>()));
        Deque<GpuDevice> empty = new ArrayDeque<>();
        for (GpuDevice gpu : snapshot.gpus()) {
            long ungrantedMiB = gpu.memory().usableMiB() - new GpuLoad(gpu, ledger).grantedMiB();
            Map<String, Long> usedMiB = usedMiBByPod(gpu, usesByPod.keySet());
            usedMiB.forEach((uid, used) -> requireNonNull(usesByPod.get(uid))
                    .add(new GrantAnswer.Use(gpu.uuid(), Math.max(1, ungrantedMiB / usedMiB.size()), used)));
            if (usedMiB.isEmpty()
                    && gpu.measured()
                    && ledger.bookingsOn(gpu.uuid()).isEmpty()) {
                empty.add(gpu);
            }
        }
        List<UnmanagedPod> found = new ArrayList<>();
        for (UnpinnedPod pod : pods) {
            List<GrantAnswer.Use> uses = requireNonNull(usesByPod.get(pod.ref().uid()));
            List<String> presumed = new ArrayList<>();
            while (uses.size() < pod.gpuLimit() && !empty.isEmpty()) {
                GpuDevice gpu = empty.removeFirst();
                uses.add(new GrantAnswer.Use(gpu.uuid(), gpu.memory().usableMiB(), 0));
                presumed.add(gpu.uuid());
            }
            if (!uses.isEmpty()) {
                found.add(new UnmanagedPod(pod.ref(), pod.workload(), List.copyOf(uses), List.copyOf(presumed)));
            }
        }
        return found;
    }

    private static Map<String, Long> usedMiBByPod(GpuDevice gpu, Set<String> podUids) {
        Map<String, Long> usedMiB = new HashMap<>();
        for (GpuProcess process : gpu.processes()) {
            process.podUid()
                    .filter(podUids::contains)
                    .ifPresent(
                            uid -> usedMiB.merge(uid, process.listed().usedMiB().orElse(0), Long::sum));
        }
        return usedMiB;
    }
}
