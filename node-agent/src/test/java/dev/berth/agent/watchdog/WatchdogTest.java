package dev.berth.agent.watchdog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A card of 10,000 MiB, on a clock that the test turns. */
class WatchdogTest {
    private static final PowerPolicySpec.Watchdog EVICT = PowerPolicySpec.DEFAULTS.watchdog();
    private static final PowerPolicySpec.Watchdog WARN =
            new PowerPolicySpec.Watchdog(85, 95, EVICT.interval(), true, PowerPolicySpec.Overrun.Warn);

    private final Watchdog watchdog = new Watchdog();
    private PowerPolicySpec.Watchdog settings = EVICT;
    private Duration now = Duration.ZERO;
    private long foreignMiB;

    @Test
    void warnsOnceUntilUseFallsBelowNineTenthsOfTheThreshold() {
        List<Long> warnedAt = Stream.of(8499L, 8500L, 9000L, 7650L, 8600L, 7649L, 8700L)
                .filter(used -> !look(60, whole(used)).warnings().isEmpty())
                .toList();

        assertThat(warnedAt).containsExactly(8500L, 8700L);
    }

    @Test
    void anEpisodeLastsUntilUseFallsWellBelowCritical() {
        List<Boolean> called = Stream.of(9499L, 9500L, 8550L, 8549L, 9000L)
                .map(used -> !look(60, whole(used)).alerts().isEmpty())
                .toList();

        assertThat(called).containsExactly(false, true, true, false, false);
    }

    @Test
    void aCardThatBerthPackedIsHealthyAlsoWhileItsModelsLoad() {
        foreignMiB = 1000;
        for (long used = 0; used <= 4500; used += 500) {
            Watchdog.Verdict verdict = look(1, shared("a", 4500, used), shared("b", 4500, used));
            assertThat(verdict.alerts()).isEmpty();
            assertThat(verdict.warnings()).isEmpty();
        }
    }

    @Test
    void foreignGrowthOnAPackedCardCallsEveryPod() {
        look(1, shared("a", 4500, 4500), shared("b", 4500, 4500));
        foreignMiB = 600;
        Watchdog.Verdict verdict = look(1, shared("a", 4500, 4500), shared("b", 4500, 4500));

        assertThat(verdict.alerts()).containsOnlyKeys("a", "b");
        assertThat(verdict.warnings()).hasSize(1);
    }

    @Test
    void aCardThatOthersFillIsOnlyWarnedOf() {
        foreignMiB = 9900;
        Watchdog.Verdict verdict = look(1);

        assertThat(verdict.warnings()).hasSize(1);
        assertThat(verdict.alerts()).isEmpty();
    }

    @Test
    void callsAsSoonAsTheTrendFillsTheCardWithinTheGrace() {
        long used = 1000;
        while (look(1, whole(used)).alerts().isEmpty()) {
            used += 100;
        }

        assertThat(used).as("30 s at 100 MiB a second before it is full").isEqualTo(7000);
    }

    @Test
    void oneLargeAllocationIsNoTrend() {
        assertThat(Stream.of(300L, 8000L, 8010L, 8010L))
                .allMatch(used -> look(1, whole(used)).alerts().isEmpty());
    }

    @Test
    void looksOftenWhileMemoryClimbsButNotWhileItSwings() {
        assertThat(look(1, whole(1000)).restless()).isFalse();
        assertThat(look(1, whole(2000)).restless()).isTrue();
        for (int swing = 0; swing < 10; swing++) {
            look(1, whole(1000));
            look(1, whole(2000));
        }
        assertThat(look(1, whole(2000)).restless()).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"1000, 1064, false", "1000, 1065, true", "5000, 5100, false", "5000, 5101, true"})
    void anOverrunIsPastTheToleranceAndLasts(long grantMiB, long usedMiB, boolean overruns) {
        assertThat(look(1, shared("a", grantMiB, usedMiB)).alerts()).isEmpty();
        assertThat(look(2, shared("a", grantMiB, usedMiB)).alerts()).isEmpty();
        assertThat(look(1, shared("a", grantMiB, usedMiB)).alerts().containsKey("a"))
                .isEqualTo(overruns);
    }

    @Test
    void aSpikeIsForgiven() {
        assertThat(Stream.of(2000L, 1000L, 2000L, 1000L))
                .allMatch(used -> look(2, shared("a", 1000, used)).alerts().isEmpty());
    }

    @Test
    void aGrowingOffenderIsNamedAtOnceAndItsNeighbourOnlyIfNoEvictionComes() {
        look(1, shared("offender", 2000, 2000), shared("neighbour", 3000, 3000));
        look(1, shared("offender", 2000, 2500), shared("neighbour", 3000, 3000));
        Map<String, Finding.Alert> calls = look(1, shared("offender", 2000, 3000), shared("neighbour", 3000, 3000))
                .alerts();

        assertThat(calls).containsOnlyKeys("offender");
        assertThat(calls.get("offender").timeLeft()).contains(Duration.ofSeconds(8));
        assertThat(calls.get("offender").words()).contains("peak was 3000 MiB", "vram: 3328Mi");
        assertThat(look(4, shared("offender", 2000, 5000), shared("neighbour", 3000, 3000))
                        .alerts()
                        .get("neighbour"))
                .isInstanceOf(Finding.Pressure.class);
    }

    @Test
    void underWarnTheNeighbourCannotCountOnAnEviction() {
        settings = WARN;
        look(1, shared("offender", 2000, 2000), shared("neighbour", 3000, 3000));
        look(1, shared("offender", 2000, 2500), shared("neighbour", 3000, 3000));

        assertThat(look(1, shared("offender", 2000, 3000), shared("neighbour", 3000, 3000))
                        .alerts())
                .containsOnlyKeys("offender", "neighbour");
    }

    @Test
    void aCardThatFallsSilentStaysInItsEpisode() {
        look(1, whole(9700));

        assertThat(watchdog.look(List.of(), Set.of("card"), settings, now).alerts())
                .containsOnlyKeys("job");
    }

    @Test
    void growthThatStopsLeavesTheRestToWhatGoesOn() {
        Growth loading = new Growth(1000, 2000);

        assertThat(Growth.timeToFill(2000, List.of(loading))).isEmpty();
        assertThat(Growth.timeToFill(3000, List.of(loading, new Growth(100, Double.POSITIVE_INFINITY))))
                .contains(Duration.ofSeconds(10));
    }

    private Watchdog.Verdict look(int afterSeconds, CardUse.Tenant... tenants) {
        now = now.plusSeconds(afterSeconds);
        long usedMiB = foreignMiB
                + Stream.of(tenants).mapToLong(CardUse.Tenant::usedMiB).sum();
        return watchdog.look(
                List.of(new CardUse(0, "card", 10_000, usedMiB, foreignMiB, List.of(tenants))),
                Set.of(),
                settings,
                now);
    }

    private static CardUse.Tenant whole(long usedMiB) {
        return new CardUse.Tenant("job", 10_000, usedMiB, true, Duration.ofSeconds(30), false);
    }

    private static CardUse.Tenant shared(String id, long grantMiB, long usedMiB) {
        return new CardUse.Tenant(id, grantMiB, usedMiB, false, Duration.ofSeconds(30), false);
    }
}
