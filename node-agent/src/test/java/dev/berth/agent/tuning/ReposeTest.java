package dev.berth.agent.tuning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.gpu.Glance;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReposeTest {
    private final Repose repose = new Repose();
    private PowerPolicySpec policy = PowerPolicySpec.DEFAULTS;
    private List<Glance> glances = card(98, 60);
    private MlPhase phase = MlPhase.GpuCompute;
    private Duration now = Duration.ZERO;

    @Test
    void aSettledNodeIsLookedAtEveryFiveSeconds() {
        looksIn(20);
        glances = card(96, 63);

        assertThat(looksIn(100)).isEqualTo(10);
    }

    @ParameterizedTest
    @CsvSource({"8, 60", "100, 25"})
    void aCardThatChangesIsLookedAtUntilItsPhaseCanHaveShown(int percent, double watts) {
        looksIn(20);
        glances = card(percent, watts);

        assertThat(looksIn(6)).isEqualTo(6);
    }

    @Test
    void noLookIsSparedWithoutAGlance() {
        glances = List.of();

        assertThat(looksIn(40)).isEqualTo(40);
    }

    @Test
    void noLookIsSparedWhileAPodWaitsForData() {
        phase = MlPhase.DataLoading;

        assertThat(looksIn(40)).isEqualTo(40);
    }

    @ParameterizedTest
    @ValueSource(strings = {"{\"mode\": \"Phase\"}", "{\"mode\": \"Adaptive\"}", "{\"cpuScheduler\": \"Weights\"}"})
    void noLookIsSparedUnderAPolicyThatActs(String json) {
        policy = new KubernetesSerialization().unmarshal(json, PowerPolicySpec.class);

        assertThat(looksIn(40)).isEqualTo(40);
    }

    private int looksIn(int polls) {
        int looks = 0;
        for (int poll = 0; poll < polls; poll++) {
            now = now.plusMillis(500);
            if (!repose.sparesLook(policy, glances, now)) {
                repose.looked(Map.of("pod", phase), now);
                looks++;
            }
        }
        return looks;
    }

    private static List<Glance> card(int percent, double watts) {
        return List.of(new Glance(1000, OptionalInt.of(percent), OptionalDouble.of(watts)));
    }
}
