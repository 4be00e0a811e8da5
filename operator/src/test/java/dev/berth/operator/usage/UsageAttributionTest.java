package dev.berth.operator.usage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.FreezeReport;
import dev.berth.api.Prices;
import dev.berth.usage.Price;
import dev.berth.usage.UsageAmounts;
import dev.berth.usage.UsageKey;
import dev.berth.usage.VramPeak;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class UsageAttributionTest {
    private final Map<String, String> queues = new HashMap<>();
    private final FakeUsageStore store = new FakeUsageStore();
    private final MeteredNode node = new MeteredNode("n");
    private Instant now = Instant.parse("2027-03-10T12:00:00Z");
    private final UsageRecorder recorder = UsageRecorder.load(
            store,
            new UsageAttribution(_ -> Optional.empty(), namespace -> Optional.ofNullable(queues.get(namespace))),
            now);

    @Test
    void aNewPriceAppliesFromThenOnAndAPeakThatArrivesAfterTheEndIsKept() {
        node.prices = new Prices("EUR", Map.of("T4", 0.5), 0.25);
        MeteredNode.Pod pod = node.start("red", "a", 4096);
        pass(100);
        node.prices = new Prices("EUR", Map.of("default", 2.0), 0);
        pass(60);
        pod.granted = false;
        pass(1);
        pod.vram = VramPeak.of(4096, 2048, 16_384);
        pass(1);
        recorder.flush(now);

        assertThat(row(new Price(0.5, 0.25, "EUR")).gpuSeconds()).isEqualTo(25);
        assertThat(row(new Price(2, 0, "EUR")).gpuSeconds()).isEqualTo(15);
        assertThat(row(new Price(2, 0, "EUR")).vram()).isEqualTo(new VramPeak(4096, 2048, 2560));
    }

    @Test
    void aPodForWhichTheAgentReportsNoPeakIsRecordedWithItsGrant() {
        node.start("red", "a", 4096);
        pass(100);
        recorder.flush(now);

        UsageAmounts row = store.all().rows().get(new UsageKey("red", "", "T4", "Pod/a"));
        assertThat(row.vram()).isEqualTo(new VramPeak(4096, 0, 0));
        assertThat(row.grantSeconds()).isEqualTo(100);
    }

    @Test
    void aRunningPodFollowsItsNamespaceIntoAQueueAndIsNotChargedWhileItIsFrozen() {
        MeteredNode.Pod pod = node.start("red", "a", 4096);
        pass(100);
        queues.put("red", "vision");
        pass(60);
        pod.freeze = new KubernetesSerialization()
                .convertValue(Map.of("id", "freeze", "state", "Frozen"), FreezeReport.class);
        pass(40);
        recorder.flush(now);

        assertThat(store.all().rows().entrySet())
                .extracting(row -> row.getKey().namespace() + "/" + row.getKey().queue() + " "
                        + row.getValue().gpuSeconds())
                .containsExactlyInAnyOrder("red/ 25.0", "red/vision 15.0", "/ 160.0");
    }

    @Test
    void podsThatStartAndEndDuringAnOutageAreChargedByTheirTimesAndNotByCountersThatLag() {
        MeteredNode.Pod ending = node.start("red", "ending", 4096);
        ending.startedAt = now.toString();
        recorder.onChange(node.record(), now);
        now = now.plusSeconds(20);
        recorder.flush(now);

        node.run(40);
        ending.granted = false;
        ending.endedAt = now.plusSeconds(20).toString();
        node.start("red", "starting", 4096).startedAt = ending.endedAt;
        node.run(2);
        now = now.plusSeconds(48);
        UsageRecorder next =
                UsageRecorder.load(store, new UsageAttribution(_ -> Optional.empty(), _ -> Optional.empty()), now);
        next.onChange(node.record(), now);
        next.flush(now);

        assertThat(store.all().rows().entrySet())
                .extracting(
                        row -> row.getKey().workload() + " " + row.getValue().gpuSeconds())
                .containsExactlyInAnyOrder("Pod/ending 10.0", "Pod/starting 7.0", " 51.0");
    }

    private void pass(int seconds) {
        recorder.onChange(node.record(), now);
        node.run(seconds);
        now = now.plusSeconds(seconds);
        recorder.onChange(node.record(), now);
        recorder.step(now);
    }

    private UsageAmounts row(Price price) {
        return store.all().rows().get(new UsageKey("red", "", "T4", "Pod/a", price.text()));
    }
}
