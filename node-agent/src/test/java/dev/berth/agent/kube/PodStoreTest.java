package dev.berth.agent.kube;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.checkpoint.PodState;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuShare;
import dev.berth.api.Grant;
import dev.berth.api.PodRef;
import dev.berth.api.PodRequests;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PodStoreTest {
    private static final List<GpuShare> SHARES = List.of(new GpuShare("GPU-a", 4096));

    private final AtomicInteger changes = new AtomicInteger();
    private final PodStore store = new PodStore("node-0", changes::incrementAndGet);

    @Test
    void keepsThePinAndLittleElse() {
        store.put("team/job", pod("node-0", "Running", Map.of("berth.dev/vram", "4Gi")));

        Grant grant = new Grant("g1", new PodRef("team", "job", "uid", "owner"), SHARES, false, 0, true);
        assertThat(pods())
                .containsExactly(new PinnedPod(
                        grant,
                        new PodState(
                                Optional.empty(),
                                Duration.ofSeconds(30),
                                PodRequests.NONE,
                                false,
                                0,
                                false,
                                PodState.Phase.ACTIVE),
                        Optional.empty(),
                        false,
                        0,
                        Optional.empty(),
                        true));
    }

    @Test
    void wakesTheAgentOnlyForWhatMatters() {
        store.put("team/other", pod("node-1", "Running", Map.of()));
        store.put("team/job", pod("node-0", "Pending", Map.of()));
        store.put("team/job", pod("node-0", "Running", Map.of()));
        assertThat(changes).hasValue(1);

        store.put("team/job", pod("node-0", "Failed", Map.of()));
        store.remove("team/job");
        store.remove("team/other");
        assertThat(changes).hasValue(3);
    }

    @ParameterizedTest
    @CsvSource({"berth.dev/gpus, 1", "berth.dev/vram, lots"})
    void aWholeGpuOrAnUnreadableRequestIsExclusive(String key, String value) {
        store.put("team/job", pod("node-0", "Running", Map.of(key, value)));

        assertThat(pods().getFirst().grant().exclusive()).isTrue();
    }

    @Test
    void aPodWhoseNameWasTakenDuringAGapInTheWatchIsRemoved() {
        store.put("team/job", pod("node-0", "Running", Map.of()));
        Pod successor = pod("node-0", "Running", Map.of());
        successor.getMetadata().setUid("next");
        store.put("team/job", successor);

        assertThat(pods())
                .extracting(pod -> pod.uid() + " " + pod.state().phase())
                .containsExactly("uid REMOVED", "next ACTIVE");
    }

    @Test
    void onlyTheGpuContainersRestartsCount() {
        Pod pod = new PodBuilder(
                        pod("node-0", "Running", Map.of("berth.dev/vram", "4Gi", "berth.dev/containers", "main")))
                .editStatus()
                .addNewContainerStatus()
                .withName("main")
                .withRestartCount(2)
                .endContainerStatus()
                .addNewContainerStatus()
                .withName("proxy")
                .withRestartCount(5)
                .endContainerStatus()
                .endStatus()
                .build();
        store.put("team/job", pod);

        assertThat(pods().getFirst().state().restarts()).isEqualTo(2);
    }

    private List<PinnedPod> pods() {
        return store.view(Optional.empty()).pods();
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
                .addToAnnotations(new GpuAssignment("g1", pinnedTo, SHARES).annotations())
                .addToAnnotations(annotations)
                .endMetadata()
                .withNewStatus()
                .withPhase(phase)
                .endStatus()
                .build();
    }
}
