package dev.berth.operator.usage;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.MlPhase;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.api.WorkloadState;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class WorkloadMeterTest {
    private final Map<String, PodUsage> measured = new HashMap<>();
    private GpuWorkloadStatus status = GpuWorkloadStatus.NONE;

    @Test
    void theTotalSpansAPreemptionAndTakesTheVictimsLastFigures() {
        measure("first", MlPhase.GpuCompute, 100);
        notifyListeners("first", WorkloadState.Running, 0);
        notifyListeners(null, WorkloadState.Queued, 1);
        assertThat(status.mlPhase()).isNull();

        measure("first", null, 130);
        measure("second", MlPhase.Idle, 7);
        notifyListeners("second", WorkloadState.Running, 2);
        notifyListeners("second", WorkloadState.Running, 200);

        assertThat(status.energyJoules()).isEqualTo(137);
        assertThat(status.phaseSeconds()).containsEntry("GpuCompute", 13.7);
        assertThat(status.mlPhase()).isEqualTo(MlPhase.Idle);
    }

    @Test
    void figuresWaitAMinuteAndAPhaseDoesNot() {
        measure("pod", MlPhase.GpuCompute, 100);
        notifyListeners("pod", WorkloadState.Running, 0);
        measure("pod", MlPhase.GpuCompute, 200);
        assertThat(notifyListeners("pod", WorkloadState.Running, 59).energyJoules())
                .isEqualTo(100);
        assertThat(notifyListeners("pod", WorkloadState.Running, 60).energyJoules())
                .isEqualTo(200);
        measure("pod", MlPhase.DataLoading, 210);
        assertThat(notifyListeners("pod", WorkloadState.Running, 61).mlPhase()).isEqualTo(MlPhase.DataLoading);
    }

    @Test
    void anAgentThatStartsFromZeroTakesNothingAway() {
        measure("pod", MlPhase.GpuCompute, 100);
        notifyListeners("pod", WorkloadState.Running, 0);
        measure("pod", MlPhase.GpuCompute, 5);
        assertThat(notifyListeners("pod", WorkloadState.Running, 60).energyJoules())
                .isEqualTo(105);
    }

    private void measure(String pod, MlPhase phase, double joules) {
        measured.put(
                pod,
                new PodUsage(
                        new PodRef("ns", pod, pod, null),
                        phase,
                        joules,
                        Map.of("GpuCompute", joules / 10),
                        null,
                        null));
    }

    private GpuWorkloadStatus notifyListeners(String pod, WorkloadState state, long second) {
        ObjectMapper json = new ObjectMapper();
        ObjectNode told = json.valueToTree(status);
        told.put("state", state.name()).put("podUid", pod).put("node", pod == null ? null : "node");
        status = WorkloadMeter.next(
                status,
                json.convertValue(told, GpuWorkloadStatus.class),
                (_, uid) -> Optional.ofNullable(measured.get(uid)),
                Instant.ofEpochSecond(second));
        return status;
    }
}
