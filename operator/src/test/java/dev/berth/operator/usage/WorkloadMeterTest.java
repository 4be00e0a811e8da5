package dev.berth.operator.usage;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.GpuWorkloadStatusBuilder;
import dev.berth.api.MlPhase;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.api.WorkloadState;
import dev.berth.usage.VramPeak;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class WorkloadMeterTest {
    private final Map<String, PodUsage> measured = new HashMap<>();
    private GpuWorkloadStatus status = GpuWorkloadStatus.NONE;
    private VramPeak vram = VramPeak.NONE;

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

    @Test
    void thePeakSpansThePodsOfOneSpecAndOutlivesThem() {
        vram = VramPeak.of(10_240, 2000, 16_384);
        measure("first", MlPhase.GpuCompute, 100);
        notifyListeners("first", WorkloadState.Running, 0);
        vram = VramPeak.of(10_240, 900, 16_384);
        measure("second", MlPhase.GpuCompute, 1);
        notifyListeners("second", WorkloadState.Running, 1);
        measured.clear();
        notifyListeners(null, WorkloadState.Succeeded, 2);

        assertThat(status.peakVramMiB()).isEqualTo(2000);
        assertThat(status.suggestedVram()).isEqualTo("2560Mi");

        status = GpuWorkloadStatusBuilder.builder(status)
                .specHash("smaller batches")
                .build();
        measure("third", MlPhase.GpuCompute, 1);
        notifyListeners("third", WorkloadState.Running, 3);

        assertThat(status.peakVramMiB()).isEqualTo(900);
        assertThat(status.suggestedVram()).isEqualTo("1280Mi");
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
                        null,
                        null,
                        vram,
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
