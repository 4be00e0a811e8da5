package dev.berth.agent.power.plan;

import static dev.berth.agent.power.plan.Bench.Load.COMPUTE;
import static dev.berth.agent.power.plan.Bench.Load.DECODING;
import static dev.berth.agent.power.plan.Bench.Load.IDLE;
import static dev.berth.agent.power.plan.Bench.Load.LOADING;
import static dev.berth.agent.power.plan.Bench.Load.OPTIMIZER;
import static dev.berth.agent.power.plan.Bench.Load.WAITING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.MlPhase;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DetectionTest {
    private final Bench node = new Bench("mode: Observe");

    @Test
    void eachSignalHasItsPhase() {
        assertThat(node.run(IDLE, 2).phase()).isEqualTo(MlPhase.Idle);
        assertThat(node.run(DECODING, 2).phase()).isEqualTo(MlPhase.DataLoading);
        assertThat(node.run(COMPUTE, 20).phase()).isEqualTo(MlPhase.GpuCompute);
        assertThat(node.run(OPTIMIZER, 2).phase()).isEqualTo(MlPhase.OptimizerStep);
        assertThat(node.run(OPTIMIZER, 5).phase()).as("a burst that goes on").isEqualTo(MlPhase.Unknown);
        assertThat(node.run(LOADING, 2).phase()).isEqualTo(MlPhase.DataLoading);
    }

    @Test
    void aFullGpuAtLowPowerWaitsOnlyIfItHasPeers() {
        assertThat(node.run(WAITING, 2).phase()).isEqualTo(MlPhase.Unknown);
        node.gpus = List.of("a", "b");
        assertThat(node.run(2).phase()).isEqualTo(MlPhase.NcclCollective);
    }

    @Test
    void loadersThatFollowComputeAreTakenForTheOptimizerOnlyOnce() {
        assertThat(node.run(COMPUTE, 9).run(DECODING, 2).phase()).isEqualTo(MlPhase.OptimizerStep);
        assertThat(node.run(5).phase()).isEqualTo(MlPhase.DataLoading);
        assertThat(node.run(COMPUTE, 9).run(DECODING, 2).phase()).isEqualTo(MlPhase.DataLoading);
    }

    @Test
    void aChangeNeedsThreeSamplesThatAreFreshAndAgree() {
        assertThat(node.run(COMPUTE, 2)
                        .run(IDLE, 1)
                        .run(COMPUTE, 0.5)
                        .run(IDLE, 1)
                        .phase())
                .isEqualTo(MlPhase.GpuCompute);
        IntStream.range(0, 10).forEach(_ -> node.telemetry(0.01));
        assertThat(node.phase()).isEqualTo(MlPhase.GpuCompute);
        assertThat(node.run(0.5).phase()).isEqualTo(MlPhase.Idle);
    }

    @Test
    void aHintBeatsTheGuess() {
        node.hints.put("pod", MlPhase.OptimizerStep);
        assertThat(node.run(COMPUTE, 2).phase()).isEqualTo(MlPhase.OptimizerStep);
    }

    @Test
    void podsOnOneGpuAreToldApartHoweverManyTakeTurns() {
        node.loads.put("other", COMPUTE);
        assertThat(node.run(LOADING, 2).phase()).isEqualTo(MlPhase.DataLoading);
        assertThat(node.plan.gpus().get("a").phase()).isEqualTo(MlPhase.GpuCompute);

        IntStream.range(0, 30).forEach(i -> node.loads.put("pod-" + i, COMPUTE));
        assertThat(node.run(COMPUTE, 2).phase()).isEqualTo(MlPhase.GpuCompute);
    }

    @Test
    void aPodThatWaitsForACpuIsLoadingButItsWorkingGpuIsNotLowered() {
        Bench.Load starved = new Bench.Load(20, 100, 0.16, 0);
        node.setPolicy("{mode: Phase, maxSlowdownPercent: 20}");
        assertThat(node.run(starved, 2).phase()).isEqualTo(MlPhase.Unknown);
        node.cpuWait = 0.8;
        assertThat(node.run(120).phase()).isEqualTo(MlPhase.DataLoading);
        assertThat(node.changes).isZero();
        assertThat(node.run(COMPUTE, 2).phase()).isEqualTo(MlPhase.GpuCompute);
    }
}
