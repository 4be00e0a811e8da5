package dev.berth.agent.freeze;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.FaultReading;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.gpu.SensorSample;
import dev.berth.agent.host.PodCgroup;
import dev.berth.agent.host.ProcessId;
import dev.berth.agent.host.ProcessIdentity;
import dev.berth.api.FreezeReport;
import dev.berth.api.GrantAnswer;
import dev.berth.api.GrantAnswerBuilder;
import dev.berth.api.PodRef;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IdleTrackerTest {
    @Test
    void aFrozenPodHasNoProcessToWatch() {
        GpuProcess process = new GpuProcess(
                new ProcessInfo(1, ProcessInfo.Kind.Compute, OptionalLong.of(100)),
                Optional.of(new ProcessIdentity(
                        new ProcessId(1, 1), "python", Optional.of(new PodCgroup("uid", Optional.empty())))));
        GpuDevice gpu = new GpuDevice(
                0,
                "GPU-a",
                "T4",
                new GpuDevice.Memory(1000, 1000, 100),
                List.of(process),
                ComputeMode.DEFAULT,
                FaultReading.NONE,
                Optional.empty());
        GpuSnapshot snapshot =
                new GpuSnapshot(Optional.of("580.1"), List.of(gpu), true, List.of(), List.of(), Map.of());
        GrantLedger ledger = new GrantLedger("boot")
                .adopt(List.of(GrantAnswerBuilder.builder()
                        .id("grant")
                        .bootId("boot")
                        .pod(new PodRef("team", "job", "uid", null))
                        .accepted(true)
                        .gpus(List.of(new GrantAnswer.Use("GPU-a", 500, 100)))
                        .build()));
        IdleTracker tracker = new IdleTracker(true, InstantSource.system());
        Duration later = Duration.ofMinutes(1);
        tracker.update(ledger, Set.of("grant"), snapshot, Duration.ZERO);
        assertThat(tracker.hasIdleProcess(later)).isTrue();

        tracker.update(
                ledger.freeze(
                        "grant", Optional.of(new FreezeReport("r", FreezeReport.State.Frozen, null, null, false))),
                Set.of("grant"),
                snapshot,
                later);

        assertThat(tracker.hasIdleProcess(later)).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"0, 0, 0, false", "0, 1, 0, true", "100, 0, 95, false", "100, 0, 0, true", "100, 0, 5, true"})
    void aProcessWorksIfItShowsWorkOrIfNoneAccountsForTheGpus(int gpu, int own, int neighbour, boolean works) {
        SensorSample sample = new SensorSample(
                OptionalInt.of(gpu),
                Optional.of(Map.of()),
                Optional.of(Map.of(1L, own, 2L, neighbour)),
                OptionalDouble.empty(),
                OptionalInt.empty(),
                OptionalLong.empty(),
                SensorSample.Links.NONE);

        assertThat(IdleTracker.mayHaveWorked(
                        new ProcessInfo(1, ProcessInfo.Kind.Compute, OptionalLong.of(100)), sample))
                .isEqualTo(works);
    }
}
