package dev.berth.operator.usage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatusBuilder;
import dev.berth.api.GpuStatus;
import dev.berth.api.GpuStatusBuilder;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.api.SharingEstimate;
import dev.berth.api.UnmanagedPod;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.placement.filter.Resources;
import dev.berth.usage.UsageAmounts;
import dev.berth.usage.UsageKey;
import dev.berth.usage.VramPeak;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class TrialRecorderTest {
    private static final long USABLE_MIB = 16_384;

    private final FakeUsageStore store = new FakeUsageStore();
    private long podMilliCpu = 1000;
    private Instant now = Instant.parse("2027-03-10T12:00:00Z");
    private TrialRecorder recorder = start();

    @Test
    void podsFromSeveralNodesArePackedByTheirPeaksWithHeadroomAndAnUnmeasuredPodKeepsItsGpu() {
        // With headroom, 6000 and 7000 MiB become 7680 and 8960 MiB, which no longer fit together.
        step(node("a", 6000, 7000), node("b", 2000, 0), node("c", 1000));

        assertThat(trial()).containsExactly(new SharingEstimate("T4", 5, 5, 3, 2));
    }

    @Test
    void theNodesCpusLimitThePacking() {
        podMilliCpu = 4000;
        step(node("a", 1000, 1000), node("b", 1000, 1000));

        assertThat(trial()).extracting(SharingEstimate::sharedGpus).containsExactly(2);
    }

    @Test
    void theDayKeepsItsBusiestMomentAcrossARestartAndIsWrittenOnlyWhenAFigureRises() {
        step(node("a", 10_000, 10_000));
        recorder = start();
        step(node("a", 1000));
        step(node("a", 1000, 1000));

        assertThat(store.writes).isOne();
        assertThat(trial()).containsExactly(new SharingEstimate("T4", 2, 2, 2, 1));
    }

    @Test
    void unmanagedPodsHaveRowsOfTheirOwn() {
        UsageRecorder usage =
                UsageRecorder.load(store, new UsageAttribution(_ -> Optional.empty(), _ -> Optional.empty()), now);
        usage.onChange(node("a", 1000, 0), now);
        step(node("a", 1000, 0));
        usage.flush(now);

        assertThat(store.all().rows())
                .containsOnly(
                        Map.entry(
                                new UsageKey("red", "", "T4", "Job/a0"),
                                new UsageAmounts(10, 0, 10 * USABLE_MIB, 10_000, 0, 0)
                                        .withVram(new VramPeak(USABLE_MIB, 1000, 1280))),
                        Map.entry(
                                new UsageKey("red", "", "T4", "Job/a1"),
                                new UsageAmounts(10, 10, 10 * USABLE_MIB, 0, 0, 0)
                                        .withVram(new VramPeak(USABLE_MIB, 0, 0))));
        assertThat(trial()).hasSize(1);
    }

    private TrialRecorder start() {
        return new TrialRecorder(
                store,
                new SharingEstimator(
                        _ -> Optional.of(new Resources(Map.of("cpu", 8000L, "nvidia.com/gpu", 2000L))),
                        _ -> Optional.of(new Resources(Map.of("cpu", podMilliCpu, "nvidia.com/gpu", 1000L)))));
    }

    private void step(GpuNodeRecord... nodes) {
        recorder.step(List.of(nodes), now);
        now = now.plusSeconds(10);
    }

    private List<SharingEstimate> trial() {
        return store.day(LocalDate.parse("2027-03-10")).orElseThrow().spec().trial();
    }

    /** A node with one GPU for each pod. Each GPU is busy for 30% of the time. */
    private static GpuNodeRecord node(String name, long... peaksMiB) {
        List<GpuStatus> gpus = new ArrayList<>();
        List<UnmanagedPod> pods = new ArrayList<>();
        List<PodUsage> usages = new ArrayList<>();
        for (int i = 0; i < peaksMiB.length; i++) {
            String id = name + i;
            PodRef pod = new PodRef("red", id, "uid-" + id, null);
            gpus.add(GpuStatusBuilder.builder()
                    .index(i)
                    .uuid(id)
                    .model("T4")
                    .usableMiB(USABLE_MIB)
                    .otherMiB(peaksMiB[i])
                    .utilizationPercent(30)
                    .build());
            pods.add(new UnmanagedPod(
                    pod, "Job/" + id, List.of(new GrantAnswer.Use(id, USABLE_MIB, peaksMiB[i])), List.of()));
            if (peaksMiB[i] > 0) {
                usages.add(new PodUsage(
                        pod,
                        null,
                        0,
                        Map.of(),
                        null,
                        null,
                        null,
                        VramPeak.of(USABLE_MIB, peaksMiB[i], USABLE_MIB),
                        null));
            }
        }
        return new GpuNodeRecord(
                name,
                name,
                1,
                new GpuNodeSpec(List.of(), null, null, true),
                GpuNodeStatusBuilder.builder()
                        .gpus(gpus)
                        .unmanagedPods(pods)
                        .pods(usages)
                        .build());
    }
}
