package dev.berth.agent.unmanaged;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.FaultReading;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.host.PodCgroup;
import dev.berth.agent.host.ProcessId;
import dev.berth.agent.host.ProcessIdentity;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.api.UnmanagedPod;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

class UnmanagedPodFinderTest {
    private static final long USABLE_MIB = 16_000;

    @Test
    void podsOnOneGpuHoldEqualPartsAndAPodWithoutAProcessTakesOnlyTheGpusThatAreEmpty() {
        List<UnmanagedPod> found = UnmanagedPodFinder.find(
                List.of(pod("idle", 3), pod("one", 1), pod("two", 1), pod("web", 0)),
                new GpuSnapshot(
                        Optional.of("580"),
                        List.of(gpu(0, process(1, "one"), process(2, "one"), process(3, "two")), gpu(1)),
                        true,
                        List.of(),
                        List.of(),
                        Map.of(),
                        Map.of()),
                new GrantLedger("boot"));

        assertThat(found)
                .containsExactly(
                        new UnmanagedPod(
                                pod("idle", 3).ref(),
                                "Pod/idle",
                                List.of(new GrantAnswer.Use("GPU-1", USABLE_MIB, 0)),
                                List.of("GPU-1")),
                        new UnmanagedPod(
                                pod("one", 1).ref(),
                                "Pod/one",
                                List.of(new GrantAnswer.Use("GPU-0", USABLE_MIB / 2, 2000)),
                                List.of()),
                        new UnmanagedPod(
                                pod("two", 1).ref(),
                                "Pod/two",
                                List.of(new GrantAnswer.Use("GPU-0", USABLE_MIB / 2, 1000)),
                                List.of()));
    }

    private static UnpinnedPod pod(String name, int gpuLimit) {
        return new UnpinnedPod(new PodRef("team", name, name, null), "Pod/" + name, gpuLimit);
    }

    private static GpuDevice gpu(int index, GpuProcess... processes) {
        return new GpuDevice(
                index,
                "GPU-" + index,
                "T4",
                new GpuDevice.Memory(USABLE_MIB, USABLE_MIB, 1000L * processes.length),
                List.of(processes),
                ComputeMode.DEFAULT,
                FaultReading.NONE,
                Optional.empty());
    }

    private static GpuProcess process(long pid, String podUid) {
        return new GpuProcess(
                new ProcessInfo(pid, ProcessInfo.Kind.Compute, OptionalLong.of(1000)),
                Optional.of(new ProcessIdentity(
                        new ProcessId(pid, 1), "python", Optional.of(new PodCgroup(podUid, Optional.empty())))));
    }
}
