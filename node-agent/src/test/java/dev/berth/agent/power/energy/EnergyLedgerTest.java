package dev.berth.agent.power.energy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.berth.agent.app.metrics.MetricsScrape;
import dev.berth.agent.app.metrics.MetricsStore;
import dev.berth.agent.cpu.SchedulerCounts;
import dev.berth.agent.gpu.SensorSample;
import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.telemetry.phase.GpuTelemetry;
import dev.berth.agent.telemetry.phase.Seconds;
import dev.berth.agent.telemetry.phase.TelemetrySample;
import dev.berth.api.EnergyAccount;
import dev.berth.api.GpuNodeStatusBuilder;
import dev.berth.api.GpuStatusBuilder;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.api.UnmanagedPod;
import dev.berth.usage.VramPeak;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EnergyLedgerTest {
    private static final NodeUsage EMPTY = new NodeUsage(Map.of(), List.of(), List.of());
    private static final EnergyLedger.Attribution PAYERS = new EnergyLedger.Attribution(
            Map.of(
                    "a",
                    new PodRef("red", "a", "a", null),
                    "b",
                    new PodRef("red", "b", "b", null),
                    "c",
                    new PodRef("blue", "c", "c", null)),
            Optional.of("night"),
            0.42);
    private static final Map<String, Set<Long>> THREE = Map.of("a", Set.of(1L), "b", Set.of(2L), "c", Set.of(3L));

    private EnergyLedger books = new EnergyLedger(EMPTY, true);

    @Test
    void threeHundredWattsForAnHour() {
        IntStream.rangeClosed(0, 7200).forEach(i -> meter(i / 2.0, OptionalLong.empty(), 300, Map.of(), Map.of()));

        assertThat(gpu().joules()).isEqualTo(0.3 * 3.6e6);
        assertThat(gpu().energy().co2Kg()).isCloseTo(0.126, within(1e-9));
        assertThat(gpu().energy().restJoules()).isEqualTo(gpu().joules());
    }

    @Test
    void threePodsShareNinetyWattsByUtilisationOrElseEvenly() {
        meter(0, OptionalLong.empty(), 90, THREE, Map.of());
        meter(1, OptionalLong.empty(), 90, THREE, Map.of());
        assertThat(books.usage().pods()).extracting(PodUsage::energyJoules).containsExactly(30.0, 30.0, 30.0);

        meter(2, OptionalLong.empty(), 90, THREE, Map.of(1L, 60, 2L, 30));
        assertThat(books.usage().pods()).extracting(PodUsage::energyJoules).containsExactly(90.0, 60.0, 30.0);
        assertThat(books.usage().accounts())
                .extracting(account -> account.policy() + "/" + account.namespace() + "=" + account.energyJoules())
                .containsExactly("night/null=0.0", "night/blue=30.0", "night/red=150.0");
    }

    @Test
    void thePeakSurvivesARestartAndIsAMetricBesideEachPodsUtilisation() {
        PodRef pod = PAYERS.pods().get("a");
        books.notePeak(pod, VramPeak.of(8192, 3000, 16_000));
        books = new EnergyLedger(books.usage(), true);
        books.notePeak(pod, VramPeak.of(8192, 1000, 16_000));
        meter(0, OptionalLong.empty(), 90, THREE, Map.of(1L, 60, 2L, 30));

        MetricsStore metrics = new MetricsStore();
        metrics.observe(GpuNodeStatusBuilder.builder()
                .gpus(List.of(GpuStatusBuilder.builder()
                        .uuid("card")
                        .model("T4")
                        .utilizationPercent(90)
                        .build()))
                .unmanagedPods(List.of(new UnmanagedPod(pod, "Pod/a", List.of(), List.of())))
                .pods(books.usage().pods())
                .build());

        assertThat(books.usage().pods())
                .extracting(PodUsage::utilizationPercent)
                .containsExactly(60, 30, 0);
        assertThat(new MetricsScrape(metrics.copy(), SchedulerCounts.NONE)
                        .text()
                        .lines())
                .contains(
                        "berth_gpu_utilization_ratio{gpu=\"0\",model=\"T4\",uuid=\"card\"} 0.9",
                        "berth_pod_gpu_utilization_ratio{namespace=\"red\",pod=\"a\"} 0.6",
                        "berth_pod_memory_peak_bytes{namespace=\"red\",pod=\"a\"} " + 3000.0 * (1 << 20));
    }

    @Test
    void anUnmanagedProcesssPartIsTheRest() {
        meter(0, OptionalLong.empty(), 100, THREE, Map.of());
        meter(1, OptionalLong.empty(), 100, THREE, Map.of(1L, 20, 9L, 60));
        assertThat(gpu().energy().restJoules()).isEqualTo(75);
    }

    @Test
    void theCounterMayResetOrFailForAWhile() {
        meter(0, OptionalLong.of(5_000_000), 100, Map.of(), Map.of());
        meter(1, OptionalLong.of(5_110_000), 100, Map.of(), Map.of());
        meter(2, OptionalLong.of(40_000), 100, Map.of(), Map.of());
        meter(3, OptionalLong.empty(), 100, Map.of(), Map.of());
        meter(4, OptionalLong.of(260_000), 100, Map.of(), Map.of());
        assertThat(gpu().joules()).isEqualTo(110 + 40 + 220);
    }

    @ParameterizedTest
    @CsvSource({"true,600", "false,100"})
    void aRestartCountsItsGapButARebootDoesNot(boolean sameBoot, double joules) {
        meter(0, OptionalLong.of(0), 100, THREE, Map.of(1L, 99));
        meter(1, OptionalLong.of(100_000), 100, THREE, Map.of(1L, 99));
        books = new EnergyLedger(books.usage(), sameBoot);
        meter(0, OptionalLong.of(600_000), 100, THREE, Map.of(1L, 99));

        assertThat(gpu().joules()).isEqualTo(joules);
        assertThat(books.usage().pods().getFirst().energyJoules()).isEqualTo(joules);
    }

    @Test
    void anEndedPodIsKeptForAnHour() {
        meter(0, OptionalLong.empty(), 90, THREE, Map.of());
        books.close(Set.of("a"), Instant.EPOCH);
        books.close(Set.of("a"), Instant.ofEpochSecond(3600));
        assertThat(books.usage().pods()).hasSize(3);
        books.close(Set.of("a"), Instant.ofEpochSecond(3601));
        assertThat(books.usage().pods()).hasSize(1);
    }

    @Test
    void accountsAreBoundedAndLoseNothing() {
        EnergyAccounts accounts = new EnergyAccounts();
        IntStream.range(0, 2000).forEach(i -> accounts.add(new EnergyAccount("policy-" + i / 4, "team-" + i, 1, 0)));

        assertThat(accounts.list()).hasSizeLessThanOrEqualTo(EnergyAccounts.MOST);
        assertThat(accounts.list().stream()
                        .mapToDouble(EnergyAccount::energyJoules)
                        .sum())
                .isEqualTo(2000);
    }

    private NodeUsage.GpuUsage gpu() {
        return books.usage().gpus().get("card");
    }

    private void meter(
            double seconds,
            OptionalLong counter,
            double watts,
            Map<String, Set<Long>> pods,
            Map<Long, Integer> percents) {
        SensorSample sample = new SensorSample(
                OptionalInt.empty(),
                Optional.of(percents),
                Optional.empty(),
                OptionalDouble.of(watts),
                OptionalInt.empty(),
                counter,
                SensorSample.Links.NONE);
        books.meter(
                new TelemetrySample(
                        Seconds.toDuration(seconds),
                        List.of(new GpuTelemetry("card", SettingRange.UNKNOWN, sample, pods, percents.containsKey(9L))),
                        Map.of()),
                PAYERS);
    }
}
