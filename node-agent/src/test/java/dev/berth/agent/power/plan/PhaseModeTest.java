package dev.berth.agent.power.plan;

import static dev.berth.agent.power.plan.Bench.Load.COMPUTE;
import static dev.berth.agent.power.plan.Bench.Load.IDLE;
import static dev.berth.agent.power.plan.Bench.Load.LIGHT_COMPUTE;
import static dev.berth.agent.power.plan.Bench.Load.LOADING;
import static dev.berth.agent.power.plan.Bench.Load.WAITING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.MlPhase;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PhaseModeTest {
    private static final PowerCeilings THIRD =
            new PowerCeilings(OptionalInt.of(660), OptionalInt.empty(), OptionalInt.of(420));
    private static final PowerCeilings HALF =
            new PowerCeilings(OptionalInt.of(990), OptionalInt.empty(), OptionalInt.of(490));

    private final Bench node = new Bench("mode: Phase");

    @Test
    void stepsDownInALongSpellAndUpAtTheFirstSample() {
        assertThat(node.run(COMPUTE, 5).run(LOADING, 3).setting()).isEqualTo(PowerCeilings.AS_FOUND);
        assertThat(node.run(3).setting()).isEqualTo(THIRD);
        assertThat(PowerPlan.sampleInterval(node.plan.lowered(), Duration.ofMillis(500)))
                .isEqualTo(Duration.ofMillis(100));
        assertThat(node.run(COMPUTE, 0.1).setting()).isEqualTo(PowerCeilings.AS_FOUND);
    }

    @Test
    void shortSpellsChangeNothing() {
        IntStream.range(0, 100).forEach(_ -> node.run(COMPUTE, 3).run(LOADING, 2.5));
        assertThat(node.changes).isZero();
    }

    @Test
    void wakingUpIsRationed() {
        IntStream.range(0, 100).forEach(_ -> node.run(COMPUTE, 2).run(LOADING, 8));
        assertThat(node.changes / 2 * PhaseController.WAKE_S)
                .isBetween(0.008 * node.seconds, 0.01 * node.seconds + PhaseController.WAKE_S);
    }

    @ParameterizedTest
    @ValueSource(strings = {"mode: Observe", "{mode: Phase, maxSlowdownPercent: 0}"})
    void nothingIsLoweredWithoutLeave(String policy) {
        assertThat(new Bench(policy).run(IDLE, 60).changes).isZero();
    }

    @Test
    void theMostDemandingPodDecides() {
        node.gpus = List.of("a", "b");
        node.loads.put("other", WAITING);
        assertThat(node.run(IDLE, 6).setting()).isEqualTo(HALF);
        node.loads.put("new", IDLE);
        assertThat(node.run(0.1).setting()).as("a pod of unknown phase").isEqualTo(PowerCeilings.AS_FOUND);
    }

    @Test
    void lightWorkIsNotTakenForWaitingAtALoweredClock() {
        node.gpus = List.of("a", "b");
        assertThat(node.run(WAITING, 10).setting()).isEqualTo(HALF);
        assertThat(node.run(LIGHT_COMPUTE, 0.1).setting()).isEqualTo(PowerCeilings.AS_FOUND);
        assertThat(node.run(5).phase()).isEqualTo(MlPhase.GpuCompute);
    }

    @Test
    void aCollectiveThatGoesOnGetsItsClockBack() {
        node.gpus = List.of("a", "b");
        assertThat(node.run(WAITING, 300).setting()).isEqualTo(PowerCeilings.AS_FOUND);
        assertThat(node.changes).isEqualTo(2);
    }

    @Test
    void theGpuIsAsFoundWhenItEmptiesOrAnUnmanagedProcessComesOrThePolicyGoes() {
        List<Consumer<Bench>> endings = List.of(
                each -> each.loads.clear(),
                each -> each.unmanagedProcesses = true,
                each -> each.setPolicy("mode: Observe"));
        for (Consumer<Bench> ending : endings) {
            Bench lowered = new Bench("mode: Phase").run(IDLE, 6);
            assertThat(lowered.setting()).isEqualTo(THIRD);
            ending.accept(lowered);
            assertThat(lowered.run(0.1).setting()).isEqualTo(PowerCeilings.AS_FOUND);
        }
    }

    @Test
    void overridesAreSnappedAndClamped() {
        node.setPolicy(
                "{mode: Phase, profiles: {Idle: {graphicsClockPercent: 41, memoryClockPercent: 50, powerLimitPercent: 1}}}");
        assertThat(node.run(IDLE, 6).setting())
                .isEqualTo(new PowerCeilings(OptionalInt.of(810), OptionalInt.of(1593), OptionalInt.of(200)));
    }

    @Test
    void coresAreSlowedOnlyWithLeaveAndWhileNoLoaderNeedsThem() {
        assertThat(node.run(COMPUTE, 2).plan.pods().get("pod").cpuShare()).isEqualTo(1);
        node.setPolicy("{mode: Phase, cpuFrequencyScaling: true}");
        assertThat(node.run(2).plan.pods().get("pod").cpuShare()).isZero();
        node.run(new Bench.Load(98, 480, 4, 0), 0.5);
        assertThat(node.run(COMPUTE, 5).plan.pods().get("pod").cpuShare()).isEqualTo(1);
    }
}
