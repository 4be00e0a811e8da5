package dev.berth.agent.cpu;

import static dev.berth.api.MlPhase.DataLoading;
import static dev.berth.api.MlPhase.GpuCompute;
import static dev.berth.api.MlPhase.Idle;
import static dev.berth.api.MlPhase.OptimizerStep;
import static dev.berth.api.MlPhase.Unknown;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.MlPhase;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalDouble;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BoostPolicyTest {
    private static final BitSet NEAR = BitSet.valueOf(new long[] {0b1100});

    private final BoostPolicy boosts = new BoostPolicy();
    private Duration now = Duration.ZERO;

    @ParameterizedTest
    @CsvSource({
        "DataLoading, 0, 50", "NcclCollective, 500, 71", "OptimizerStep, 1000, 100", "DataLoading, 2147483647, 100",
        "DataLoading, -2147483648, 25", "GpuCompute, 1000, 1", "Idle, 1000, 1", "Unknown, 1000, 1"
    })
    void priorityScalesABoostWithinBounds(MlPhase phase, int priority, int factor) {
        assertThat(CpuBoost.factor(phase, priority)).isEqualTo(factor);
    }

    @Test
    void aWeightStaysWithinTheKernelsRange() {
        assertThat(after(1, DataLoading, 1).weight(39)).isEqualTo(1950);
        assertThat(after(1, DataLoading, 1).weight(2500)).isEqualTo(10_000);
    }

    @Test
    void aPodKeepsTheBoostThatFilledItsGpu() {
        after(2, DataLoading, 0.16);
        after(2, DataLoading, 0.7);
        assertThat(after(1, Unknown, 0.7).factor()).isEqualTo(50);
        assertThat(after(600, GpuCompute, 0.3)).isEqualTo(new CpuBoost("a", DataLoading, 50, Set.of(7L), NEAR));
        assertThat(after(1, OptimizerStep, 1).phase()).isEqualTo(OptimizerStep);
        assertThat(after(1, GpuCompute, 0.7).phase()).isEqualTo(DataLoading);
    }

    @Test
    void itLosesItOnceItsLoadersHaveRestedForAWhile() {
        after(5, DataLoading, 4);
        assertThat(after(2, GpuCompute, 1).factor()).isEqualTo(50);
        assertThat(after(2, GpuCompute, 1)).isEqualTo(new CpuBoost("a", GpuCompute, 1, Set.of(7L), new BitSet()));
        assertThat(after(5, GpuCompute, 4).factor()).isEqualTo(1);
    }

    @Test
    void busyCpusAloneEarnNoBoost() {
        assertThat(after(5, GpuCompute, 8).factor()).isEqualTo(1);
    }

    @Test
    void goingIdleOrAwayEndsIt() {
        after(2, DataLoading, 0.5);
        after(1, Idle, 0.4);
        assertThat(after(1, GpuCompute, 1).factor()).isEqualTo(1);
        after(2, DataLoading, 0.5);
        boosts.decide(List.of(), now);
        assertThat(after(1, GpuCompute, 1).factor()).isEqualTo(1);
    }

    private CpuBoost after(int seconds, MlPhase phase, double cores) {
        CpuBoost last = null;
        for (int poll = 0; poll < 2 * seconds; poll++) {
            now = now.plusMillis(500);
            last = boosts.decide(
                            List.of(new BoostCandidate("a", 0, phase, OptionalDouble.of(cores), Set.of(7L), NEAR)), now)
                    .getFirst();
        }
        return last;
    }
}
