package dev.berth.agent.power.plan;

import static dev.berth.agent.power.plan.Bench.Load.COMPUTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.gpu.GpuSetting;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class AdaptiveModeTest {
    private final Bench node = new Bench("{mode: Adaptive, maxSlowdownPercent: 5}");

    AdaptiveModeTest() {
        node.reportsProgress = true;
    }

    @Test
    void spendsMostOfTheBudgetAndSaysWhatItCost() {
        node.run(COMPUTE, 3600);

        double slowdownPercent = 100 * (node.seconds / (node.steps * node.stepS) - 1);
        EnergySaving saving = node.plan.pods().get("pod").saving().orElseThrow();
        assertThat(slowdownPercent).isBetween(3.5, 5.0);
        assertThat(saving.slowdownPercent()).isBetween(slowdownPercent, 5.0);
        assertThat(saving.energyPercent()).isGreaterThan(10);
    }

    @Test
    void aPodsGpusMoveTogetherAndTheBaselineIsMeasuredAgain() {
        node.gpus = List.of("a", "b");
        node.run(COMPUTE, 600);
        Set<PowerCeilings> seen = new HashSet<>();
        for (int i = 0; i < 400; i++) {
            seen.add(node.run(1).setting());
            assertThat(node.plan.gpus().get("b").setting()).isEqualTo(node.setting());
        }
        assertThat(seen).hasSizeGreaterThan(1).contains(PowerCeilings.AS_FOUND);
    }

    @Test
    void backsOffWhenTheJobChanges() {
        node.clocked = 0;
        assertThat(node.run(COMPUTE, 400).setting().graphicsMHz().orElseThrow()).isLessThan(1100);
        node.clocked = 1;
        assertThat(node.run(25).setting()).isEqualTo(PowerCeilings.AS_FOUND);
    }

    @Test
    void usesThePowerLimitWhereClocksCannotBeLocked() {
        node.range = Bench.H100.withoutLock(GpuSetting.GraphicsClock);
        PowerCeilings setting = node.run(COMPUTE, 250).setting();
        assertThat(setting.graphicsMHz()).isEmpty();
        assertThat(setting.powerLimitW()).isPresent();
    }

    @Test
    void letsGoOfAJobThatStopsReporting() {
        assertThat(node.run(COMPUTE, 250).setting()).isNotEqualTo(PowerCeilings.AS_FOUND);
        node.reportsProgress = false;
        assertThat(node.run(310).setting()).isEqualTo(PowerCeilings.AS_FOUND);
    }

    @Test
    void leavesASharedGpuToPhaseMode() {
        node.loads.put("other", COMPUTE);
        assertThat(node.run(COMPUTE, 600).changes).isZero();
    }
}
