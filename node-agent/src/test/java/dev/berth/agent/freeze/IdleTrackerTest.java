package dev.berth.agent.freeze;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.gpu.SensorSample;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IdleTrackerTest {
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
