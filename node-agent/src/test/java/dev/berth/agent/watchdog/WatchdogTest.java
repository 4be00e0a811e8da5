package dev.berth.agent.watchdog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.host.FileStamp;
import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A GPU of 10,000 MiB, on a clock that the test turns. */
class WatchdogTest {
    private static final PowerPolicySpec.Watchdog EVICT = PowerPolicySpec.DEFAULTS.watchdog();
    private static final PowerPolicySpec.Watchdog WARN =
            new PowerPolicySpec.Watchdog(85, 95, EVICT.interval(), true, PowerPolicySpec.Overrun.Warn);

    private final Watchdog watchdog = new Watchdog();
    private PowerPolicySpec.Watchdog settings = EVICT;
    private Duration now = Duration.ZERO;
    private long unmanagedMiB;
    private Set<Long> pids = Set.of(1L);
    private boolean reportsProgress;

    @Test
    void warnsOnceUntilUseFallsBelowNineTenthsOfTheThreshold() {
        List<Long> warnedAt = Stream.of(8499L, 8500L, 9000L, 7650L, 8600L, 7649L, 8700L)
                .filter(used -> !evaluate(60, whole(used)).warnings().isEmpty())
                .toList();

        assertThat(warnedAt).containsExactly(8500L, 8700L);
    }

    @Test
    void anEpisodeLastsUntilUseFallsWellBelowCritical() {
        start(1000);
        List<Boolean> called = Stream.of(9499L, 9500L, 8550L, 8549L, 9000L)
                .map(used -> !evaluate(60, whole(used)).alerts().isEmpty())
                .toList();

        assertThat(called).containsExactly(false, true, true, false, false);
    }

    /** Each row is the job's use at every half second. It then stays flat. */
    @ParameterizedTest
    @CsvSource({
        "all at once, 10000",
        "a context and then a pool, 300 300 9600",
        "weights and a pause and a cache, 300 600 900 1200 1500 1800 2100 2400 2700 3000 3000 3000 3000 6000 9500 9550 9600",
        "a cache over the first steps, 300 2000 4000 6000 8000 9400 9700",
        "a steady load that stops short, 4000 4400 4800 5200 5600 6000 6400 6800 7200 7600 8000 8400 8800 9200"
    })
    void aJobThatFillsItsGpuAtItsStartIsNeverInDanger(String shape, String uses) {
        long usedMiB = 0;
        for (String use : uses.split(" ")) {
            usedMiB = Long.parseLong(use);
            now = now.plusMillis(500);
            assertThat(evaluate(0, whole(usedMiB)).inDanger())
                    .as("%s, at %s", shape, use)
                    .isEmpty();
        }
        reportsProgress = true;
        for (int second = 0; second < 600; second++) {
            assertThat(evaluate(1, whole(usedMiB)).inDanger())
                    .as("%s, after %s s", shape, second)
                    .isEmpty();
        }
    }

    @Test
    void aCacheThatIsEmptiedAndRefilledIsNoDanger() {
        start(9700);

        assertThat(Stream.of(3000L, 5000L, 7000L, 9000L, 9700L, 9700L))
                .allMatch(used -> evaluate(1, whole(used)).inDanger().isEmpty());
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 20})
    void aJobThatCreepsFromItsStartIsInDangerAtTheCriticalLevel(int secondsEachStep) {
        assertThat(firstInDanger(8000, 100, secondsEachStep)).isEqualTo(9500);
    }

    @Test
    void aJobThatStartsAboveTheCriticalLevelIsInDangerHalfwayToFull() {
        assertThat(firstInDanger(9600, 10, 20)).isEqualTo(9800);
    }

    @Test
    void aJobThatReportsProgressIsForecastSoonAfterItsStart() {
        reportsProgress = true;

        assertThat(firstInDanger(2000, 500, 1)).isEqualTo(5000);
    }

    @ParameterizedTest
    @ValueSource(ints = {8, 100})
    void anotherProcessThatGrowsEndangersAFullJob(int stepMiB) {
        start(9600);
        while (unmanagedMiB <= GpuMemoryMonitor.NOISE_MIB) {
            assertThat(evaluate(20, whole(9600)).inDanger()).isEmpty();
            unmanagedMiB += stepMiB;
        }

        assertThat(evaluate(20, whole(9600)).inDanger()).containsExactly("job");
    }

    @Test
    void aProcessThatWasThereFirstAndStaysFlatIsNoDanger() {
        unmanagedMiB = 200;

        assertThat(Stream.of(0L, 9600L, 9600L))
                .allMatch(used -> evaluate(1, whole(used)).inDanger().isEmpty());
    }

    @ParameterizedTest
    @CsvSource({"2, false", "1, true"})
    void onlyAPodWhoseProcessesAreAllNewStartsAgain(long otherPid, boolean inDanger) {
        start(5000);
        pids = Set.of(otherPid, 3L);

        assertThat(evaluate(1, whole(9700)).inDanger().contains("job")).isEqualTo(inDanger);
    }

    @Test
    void aCreepIsAnnouncedSecondsAheadAndCalledOffIfItStops() {
        List<Long> announced = LongStream.of(8600, 8700, 8800, 8900, 9000, 9100)
                .filter(used -> evaluate(1, whole(used)).alerts().get("job") instanceof Finding.Approaching)
                .boxed()
                .toList();

        assertThat(announced).containsExactly(9000L, 9100L);
        assertThat(evaluate(10, whole(9100)).alerts()).isEmpty();
    }

    @Test
    void aGpuThatBerthPackedIsHealthyAlsoWhileItsModelsLoad() {
        unmanagedMiB = 1000;
        for (long used = 0; used <= 4500; used += 500) {
            Watchdog.Evaluation evaluation = evaluate(1, shared("a", 4500, used), shared("b", 4500, used));
            assertThat(evaluation.alerts()).isEmpty();
            assertThat(evaluation.warnings()).isEmpty();
        }
    }

    @Test
    void foreignGrowthOnAPackedGpuCallsEveryPod() {
        evaluate(1, shared("a", 4500, 4500), shared("b", 4500, 4500));
        unmanagedMiB = 600;
        Watchdog.Evaluation evaluation = evaluate(1, shared("a", 4500, 4500), shared("b", 4500, 4500));

        assertThat(evaluation.alerts()).containsOnlyKeys("a", "b");
        assertThat(evaluation.warnings()).hasSize(1);
    }

    @Test
    void aGpuThatOthersFillIsOnlyWarnedOf() {
        unmanagedMiB = 9900;
        Watchdog.Evaluation evaluation = evaluate(1);

        assertThat(evaluation.warnings()).hasSize(1);
        assertThat(evaluation.alerts()).isEmpty();
    }

    @Test
    void callsAsSoonAsTheTrendFillsTheGpuWithinTheGrace() {
        start(1000);
        long used = 1000;
        while (evaluate(1, whole(used)).alerts().isEmpty()) {
            used += 100;
        }

        assertThat(used).as("30 s at 100 MiB a second before it is full").isEqualTo(7000);
    }

    @Test
    void oneLargeAllocationIsNoTrend() {
        start(300);
        assertThat(Stream.of(300L, 8000L, 8010L, 8010L))
                .allMatch(used -> evaluate(1, whole(used)).alerts().isEmpty());
    }

    @Test
    void looksOftenWhileMemoryClimbsButNotWhileItSwings() {
        assertThat(evaluate(1, whole(1000)).concern()).isEqualTo(Watchdog.Concern.NONE);
        assertThat(evaluate(1, whole(2000)).concern()).isEqualTo(Watchdog.Concern.RISING);
        for (int swing = 0; swing < 10; swing++) {
            evaluate(1, whole(1000));
            evaluate(1, whole(2000));
        }
        assertThat(evaluate(1, whole(2000)).concern()).isEqualTo(Watchdog.Concern.NONE);
    }

    @ParameterizedTest
    @CsvSource({"1000, 1064, false", "1000, 1065, true", "5000, 5100, false", "5000, 5101, true"})
    void anOverrunIsPastTheToleranceAndLasts(long grantMiB, long usedMiB, boolean overruns) {
        assertThat(evaluate(1, shared("a", grantMiB, usedMiB)).alerts()).isEmpty();
        assertThat(evaluate(2, shared("a", grantMiB, usedMiB)).alerts()).isEmpty();
        assertThat(evaluate(1, shared("a", grantMiB, usedMiB)).alerts().containsKey("a"))
                .isEqualTo(overruns);
    }

    @Test
    void aSpikeIsForgiven() {
        assertThat(Stream.of(2000L, 1000L, 2000L, 1000L))
                .allMatch(used -> evaluate(2, shared("a", 1000, used)).alerts().isEmpty());
    }

    @Test
    void aGrowingOverrunIsNamedAtOnceAndItsNeighbourOnlyIfNoEvictionComes() {
        evaluate(1, shared("offender", 2000, 2000), shared("neighbour", 3000, 3000));
        evaluate(1, shared("offender", 2000, 2500), shared("neighbour", 3000, 3000));
        Map<String, Finding.Alert> calls = evaluate(1, shared("offender", 2000, 3000), shared("neighbour", 3000, 3000))
                .alerts();

        assertThat(calls).containsOnlyKeys("offender");
        assertThat(calls.get("offender").timeLeft()).contains(Duration.ofSeconds(8));
        assertThat(calls.get("offender").describe()).contains("peak was 3000 MiB", "vram: 3328Mi");
        assertThat(evaluate(4, shared("offender", 2000, 5000), shared("neighbour", 3000, 3000))
                        .alerts()
                        .get("neighbour"))
                .isInstanceOf(Finding.Pressure.class);
    }

    @Test
    void underWarnTheNeighbourCannotCountOnAnEviction() {
        settings = WARN;
        evaluate(1, shared("offender", 2000, 2000), shared("neighbour", 3000, 3000));
        evaluate(1, shared("offender", 2000, 2500), shared("neighbour", 3000, 3000));

        assertThat(evaluate(1, shared("offender", 2000, 3000), shared("neighbour", 3000, 3000))
                        .alerts())
                .containsOnlyKeys("offender", "neighbour");
    }

    @Test
    void aGpuThatStopsAnsweringStaysInItsEpisode() {
        start(1000);
        evaluate(1, whole(9700));

        assertThat(watchdog.evaluate(List.of(), Set.of("GPU-0"), settings, now).alerts())
                .containsOnlyKeys("job");
    }

    @Test
    void aCappedPodNearItsGrantStaysInItsEpisodeWhileItsGpuDoesNotAnswer() {
        for (long usedMiB : List.of(1000L, 1000L, 3900L)) {
            now = now.plusSeconds(600);
            GpuMemoryUse.PodUse pod = shared("capped", 4000, usedMiB);
            GpuMemoryUse gpu = new GpuMemoryUse(0, "GPU-0", 10_000, usedMiB, 0, List.of(pod));
            watchdog.evaluate(List.of(gpu, gpu.asSeenBy(pod)), Set.of(), settings, now);
        }

        assertThat(watchdog.evaluate(List.of(), Set.of("GPU-0"), settings, now).alerts())
                .containsOnlyKeys("capped");
    }

    @Test
    void growthThatStopsLeavesTheRestToWhatGoesOn() {
        MemoryGrowth loading = new MemoryGrowth(1000, 2000);

        assertThat(MemoryGrowth.timeToFill(2000, List.of(loading))).isEmpty();
        assertThat(MemoryGrowth.timeToFill(3000, List.of(loading, new MemoryGrowth(100, Double.POSITIVE_INFINITY))))
                .contains(Duration.ofSeconds(10));
    }

    /** Leaves a job with the whole GPU at this use until its start is over. */
    private void start(long usedMiB) {
        evaluate(1, whole(usedMiB));
        evaluate(600, whole(usedMiB));
    }

    private long firstInDanger(long fromMiB, long stepMiB, int secondsEachStep) {
        return LongStream.iterate(fromMiB, used -> used <= 10_000, used -> used + stepMiB)
                .filter(used ->
                        !evaluate(secondsEachStep, whole(used)).inDanger().isEmpty())
                .findFirst()
                .orElseThrow();
    }

    private GpuMemoryUse.Activity activity() {
        FileStamp progress = new FileStamp(Instant.EPOCH.plus(now), "inode");
        return new GpuMemoryUse.Activity(pids, () -> Optional.of(progress).filter(_ -> reportsProgress), false);
    }

    private Watchdog.Evaluation evaluate(int afterSeconds, GpuMemoryUse.PodUse... pods) {
        now = now.plusSeconds(afterSeconds);
        long usedMiB = unmanagedMiB
                + Stream.of(pods).mapToLong(GpuMemoryUse.PodUse::usedMiB).sum();
        return watchdog.evaluate(
                List.of(new GpuMemoryUse(0, "GPU-0", 10_000, usedMiB, unmanagedMiB, List.of(pods))),
                Set.of(),
                settings,
                now);
    }

    private GpuMemoryUse.PodUse whole(long usedMiB) {
        return new GpuMemoryUse.PodUse("job", 10_000, usedMiB, true, Duration.ofSeconds(30), false, activity());
    }

    private GpuMemoryUse.PodUse shared(String id, long grantMiB, long usedMiB) {
        return new GpuMemoryUse.PodUse(id, grantMiB, usedMiB, false, Duration.ofSeconds(30), false, activity());
    }
}
