package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.agent.power.PowerController;
import dev.berth.api.MlPhase;
import dev.berth.api.PolicyValues;
import dev.berth.api.PowerPolicySpec;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How often the poll schedule asks for telemetry. */
class PollScheduleTest {
    private static final Duration POLL = Duration.ofMillis(500);

    private final PollSchedule schedule = new PollSchedule();
    private List<QuickSample> samples = gpu(98, 60);
    private MlPhase phase = MlPhase.GpuCompute;
    private boolean idleProcess;
    private Duration now = Duration.ZERO;

    @Test
    void aSettledNodeIsReadEveryFiveSeconds() {
        readingsIn(20);
        samples = gpu(96, 63);

        assertThat(readingsIn(100)).isEqualTo(10);
    }

    @ParameterizedTest
    @CsvSource({"8, 60", "100, 25"})
    void aGpuThatChangesIsReadUntilItsPhaseCanHaveShown(int percent, double watts) {
        readingsIn(20);
        samples = gpu(percent, watts);

        assertThat(readingsIn(6)).isEqualTo(6);
    }

    @Test
    void anIdleProcessAddsReadingsOnlyWhenAGpuAtRestBeginsToWork() {
        idleProcess = true;
        samples = gpu(0, 60);
        readingsIn(20);
        samples = gpu(2, 60);

        assertThat(readingsIn(6)).isEqualTo(6);
        assertThat(readingsIn(100)).isEqualTo(10);
    }

    @Test
    void eachPollReadsItWithoutAQuickSample() {
        samples = List.of();

        assertThat(readingsIn(40)).isEqualTo(40);
    }

    @Test
    void eachPollReadsItWhileAPodWaitsForData() {
        phase = MlPhase.DataLoading;

        assertThat(readingsIn(40)).isEqualTo(40);
    }

    @ParameterizedTest
    @ValueSource(strings = {"{\"mode\": \"Phase\"}", "{\"mode\": \"Adaptive\"}", "{\"cpuScheduler\": \"Weights\"}"})
    void eachPollReadsItUnderAPolicyThatActs(String json) {
        PowerPolicySpec policy = new KubernetesSerialization().unmarshal(json, PowerPolicySpec.class);
        schedule.onSync(
                new GpuSnapshot(Optional.empty(), List.of(), true, List.of(), List.of(), Map.of()),
                new PollSchedule.SyncResult(PollSchedule.Urgency.NORMAL, Set.of(), false, Optional.empty()),
                policy,
                PolicyValues.of(PowerPolicySpec.DEFAULTS),
                now);

        assertThat(readingsIn(40)).isEqualTo(40);
    }

    private int readingsIn(int polls) {
        int readings = 0;
        for (int poll = 0; poll < polls; poll++) {
            now = now.plus(POLL);
            schedule.onQuickSample(samples, now);
            if (idleProcess) {
                schedule.watchForWork(samples);
            }
            if (schedule.isTelemetryDue(now)) {
                schedule.onTelemetry(new PowerController.Result(Map.of("pod", phase), false, false), POLL, now);
                readings++;
            }
        }
        return readings;
    }

    private static List<QuickSample> gpu(int percent, double watts) {
        return List.of(new QuickSample(1000, OptionalInt.of(percent), OptionalDouble.of(watts)));
    }
}
