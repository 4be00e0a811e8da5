package dev.berth.agent.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.checkpoint.CheckpointRequest;
import dev.berth.agent.watchdog.Ward;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuShare;
import dev.berth.api.Grant;
import dev.berth.api.Pin;
import dev.berth.api.PodMark;
import dev.berth.api.PodRef;
import dev.berth.request.CheckpointSignal;
import dev.berth.request.RequestKey;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PodStoreTest {
    private static final List<GpuShare> SHARES = List.of(new GpuShare("GPU-a", 4096));
    private static final Displacement DISPLACEMENT =
            new Displacement("d1", DisruptionCause.Preempted, "For chat.", 5000, false, false);

    private final AtomicInteger changes = new AtomicInteger();
    private final PodStore store = new PodStore("node-0", changes::incrementAndGet);

    @Test
    void keepsThePinAndLittleElse() {
        store.put("team/job", pod("node-0", "Running", Map.of("berth.dev/vram", "4Gi")));

        Grant grant = new Grant("g1", new PodRef("team", "job", "uid", "owner"), SHARES, false, 0, true);
        assertThat(store.pinned())
                .containsExactly(new PinnedPod(
                        grant,
                        true,
                        Optional.empty(),
                        new Ward(Optional.empty(), Duration.ofSeconds(30), false, false, false),
                        0));
        assertThat(store.get("team/job").getStatus()).isNull();
        assertThat(store.get("team/job").getMetadata().getAnnotations()).isEmpty();
    }

    @Test
    void wakesTheAgentOnlyForWhatMatters() {
        store.put("team/other", pod("node-1", "Running", Map.of()));
        store.put("team/job", pod("node-0", "Pending", Map.of()));
        store.put("team/job", pod("node-0", "Running", Map.of()));
        assertThat(changes).hasValue(1);

        store.put("team/job", pod("node-0", "Failed", Map.of()));
        assertThat(store.pinned()).extracting(PinnedPod::live).containsExactly(false);
        store.remove("team/job");
        assertThat(store.pinned()).isEmpty();
        assertThat(changes).hasValue(3);
    }

    @ParameterizedTest
    @CsvSource({"berth.dev/gpus, 1", "berth.dev/vram, lots"})
    void aWholeCardOrAnUnreadableRequestIsExclusive(String key, String value) {
        store.put("team/job", pod("node-0", "Running", Map.of(key, value)));

        assertThat(store.pinned().getFirst().grant().exclusive()).isTrue();
    }

    @Test
    void aCheckpointNeedsANamedSignalAndAStandingRecord() {
        String record = PodMark.DISPLACEMENT.key();
        String signal = RequestKey.CHECKPOINT_SIGNAL.annotation();

        assertThat(checkpoint(Map.of(signal, "usr2", record, DISPLACEMENT.toJson())))
                .contains(
                        new CheckpointRequest("d1", CheckpointSignal.SIGUSR2, "For chat.", Instant.ofEpochMilli(5000)));
        assertThat(checkpoint(Map.of(record, DISPLACEMENT.toJson()))).isEmpty();
        assertThat(checkpoint(
                        Map.of(signal, "usr2", record, DISPLACEMENT.cancel().toJson())))
                .isEmpty();
        assertThat(checkpoint(Map.of(signal, "usr2", record, "{"))).isEmpty();
    }

    private static Optional<CheckpointRequest> checkpoint(Map<String, String> annotations) {
        return PinnedPod.of(pod("node-0", "Running", annotations), "node-0")
                .orElseThrow()
                .checkpoint();
    }

    private static Pod pod(String pinnedTo, String phase, Map<String, String> annotations) {
        return new PodBuilder()
                .withNewMetadata()
                .withNamespace("team")
                .withName("job")
                .withUid("uid")
                .addNewOwnerReference()
                .withUid("not-a-controller")
                .endOwnerReference()
                .addNewOwnerReference()
                .withUid("owner")
                .withController(true)
                .endOwnerReference()
                .addToAnnotations(new Pin("g1", pinnedTo, SHARES).annotations())
                .addToAnnotations(annotations)
                .endMetadata()
                .withNewStatus()
                .withPhase(phase)
                .endStatus()
                .build();
    }
}
