package dev.berth.agent.power.tuning;

import static dev.berth.agent.power.tuning.ClockLockDetector.Load.BUSY;
import static dev.berth.agent.power.tuning.ClockLockDetector.Load.LIGHT;
import static dev.berth.agent.power.tuning.ClockLockDetector.Load.VACANT;
import static dev.berth.agent.power.tuning.ClockLockDetector.Verdict.MAYBE_LOCKED;
import static dev.berth.agent.power.tuning.ClockLockDetector.Verdict.REPLACED;
import static dev.berth.agent.power.tuning.ClockLockDetector.Verdict.UNLOCKED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.gpu.ClockReading;
import dev.berth.agent.power.tuning.ClockLockDetector.Load;
import dev.berth.agent.power.tuning.ClockLockDetector.Verdict;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClockLockDetectorTest {
    private final ClockLockDetector detector = new ClockLockDetector(List.of(300, 600, 900, 1200, 1500), false);
    private Duration now = Duration.ZERO;
    private OptionalLong ownCeilingMHz = OptionalLong.empty();
    private boolean throttled;

    @ParameterizedTest
    @CsvSource({
        "300, 1500, UNLOCKED",
        "300, 1200, MAYBE_LOCKED",
        "900, 900, MAYBE_LOCKED",
        "900, 1500, MAYBE_LOCKED",
        "1500, 1500, MAYBE_LOCKED"
    })
    void aLockThatIsSetBetweenTwoJobsIsFound(int floorMHz, int ceilingMHz, Verdict verdict) {
        startUnlockedJob();
        see(300, VACANT, 1);
        see(floorMHz, VACANT, 1);

        assertThat(see(ceilingMHz, LIGHT, 1)).isEqualTo(verdict);
    }

    @Test
    void aGpuThatWasNeverSeenEmptyMayHaveAFloor() {
        assertThat(see(1500, BUSY, 100)).isEqualTo(MAYBE_LOCKED);
    }

    @ParameterizedTest
    @CsvSource({"10, UNLOCKED", "40, MAYBE_LOCKED"})
    void theClockHasSomeSecondsToFallAfterAJob(int samples, Verdict verdict) {
        startUnlockedJob();
        see(1500, VACANT, samples);

        assertThat(see(1500, BUSY, 1)).isEqualTo(verdict);
    }

    @Test
    void onlyALastingLowClockUnderLoadWithNoThrottlingShowsACeiling() {
        startUnlockedJob();
        assertThat(see(1200, BUSY, 2)).isEqualTo(UNLOCKED);
        assertThat(see(1200, LIGHT, 10)).isEqualTo(UNLOCKED);
        throttled = true;
        assertThat(see(1200, BUSY, 10)).isEqualTo(UNLOCKED);
        throttled = false;
        assertThat(see(1200, BUSY, 3)).isEqualTo(MAYBE_LOCKED);
        assertThat(see(1500, BUSY, 1)).isEqualTo(UNLOCKED);
    }

    @Test
    void theAgentsOwnLockIsReplacedOnlyByAClockThatStaysAboveIt() {
        startUnlockedJob();
        ownCeilingMHz = OptionalLong.of(900);
        assertThat(see(1500, BUSY, 2)).isEqualTo(UNLOCKED);
        ownCeilingMHz = OptionalLong.of(600);
        assertThat(see(900, BUSY, 2)).isEqualTo(UNLOCKED);
        assertThat(see(615, BUSY, 10)).isEqualTo(UNLOCKED);
        assertThat(see(1500, BUSY, 3)).isEqualTo(REPLACED);

        ownCeilingMHz = OptionalLong.empty();
        assertThat(see(1500, BUSY, 10)).isEqualTo(MAYBE_LOCKED);
    }

    private void startUnlockedJob() {
        see(300, VACANT, 1);
        assertThat(see(1500, BUSY, 1)).isEqualTo(UNLOCKED);
    }

    /** The samples are 500 ms apart. Returns the last verdict. */
    private Verdict see(int mhz, Load load, int samples) {
        Verdict verdict = detector.verdict();
        for (int i = 0; i < samples; i++) {
            now = now.plusMillis(500);
            verdict = detector.observe(new ClockReading(mhz, throttled), load, ownCeilingMHz, now);
        }
        return verdict;
    }
}
