package dev.berth.operator.loop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuShare;
import dev.berth.api.Names;
import dev.berth.api.Pin;
import dev.berth.operator.cluster.PodReader;
import dev.berth.operator.grants.News;
import dev.berth.operator.state.PodRecord;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InboxTest {
    private final Inbox inbox = new Inbox("gpu-node"::equals);

    @ParameterizedTest
    @CsvSource({"gpu-node,true", "cpu-node,false", ",false"})
    void anotherPodUpsetsThePlanOnlyByTakingRoomOnAGpuNode(String node, boolean upset) throws InterruptedException {
        inbox.pod(Optional.empty(), read(pod().withNewSpec().withNodeName(node).endSpec()));

        assertThat(inbox.take(Duration.ZERO).orElseThrow().upset()).isEqualTo(upset);
    }

    @Test
    void tellsOfArrivalsAndLossesOnce() throws InterruptedException {
        Optional<PodRecord> gated = read(pod().editMetadata()
                .addToAnnotations("berth.dev/vram", "1Gi")
                .endMetadata()
                .withNewSpec()
                .addNewSchedulingGate(Names.SCHEDULING_GATE)
                .endSpec());

        inbox.pod(Optional.empty(), gated);
        assertThat(inbox.take(Duration.ZERO)).contains(new News(List.of(gated.get()), Set.of(), Set.of(), false));
        inbox.pod(gated, Optional.empty());
        assertThat(inbox.take(Duration.ZERO)).contains(new News(List.of(), Set.of("job"), Set.of(), false));
        assertThat(inbox.take(Duration.ZERO)).isEmpty();
    }

    @Test
    void aPodThatStartsCallsForNoRoundButOneThatEndsDoes() throws InterruptedException {
        inbox.pod(inPhase("Pending"), inPhase("Running"));
        assertThat(inbox.take(Duration.ZERO)).isEmpty();

        inbox.pod(inPhase("Running"), inPhase("Succeeded"));
        assertThat(inbox.take(Duration.ZERO)).isPresent();
    }

    private static Optional<PodRecord> inPhase(String phase) {
        return read(pod().editMetadata()
                .addToAnnotations("berth.dev/vram", "1Gi")
                .addToAnnotations(new Pin("grant", "gpu-node", List.of(new GpuShare("GPU", 1024))).annotations())
                .endMetadata()
                .withNewSpec()
                .endSpec()
                .withNewStatus()
                .withPhase(phase)
                .endStatus());
    }

    private static Optional<PodRecord> read(PodBuilder pod) {
        return Optional.of(PodReader.read(pod.build()));
    }

    private static PodBuilder pod() {
        return new PodBuilder()
                .withNewMetadata()
                .withNamespace("ns")
                .withName("p")
                .withUid("p")
                .withCreationTimestamp("2026-01-01T00:00:00Z")
                .withOwnerReferences(new OwnerReference("batch/v1", true, true, "Job", "job", "job"))
                .endMetadata();
    }
}
