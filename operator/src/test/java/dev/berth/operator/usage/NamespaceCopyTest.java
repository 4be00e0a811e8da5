package dev.berth.operator.usage;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.time.LocalDate;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class NamespaceCopyTest {
    private static final LocalDate DAY = LocalDate.parse("2027-03-10");

    private final FakeUsageStore store = new FakeUsageStore();
    private final MeteredNode node = new MeteredNode("n");
    private Instant now = Instant.parse("2027-03-10T23:00:00Z");
    private final UsageRecorder recorder =
            UsageRecorder.load(store, new UsageAttribution(_ -> Optional.empty(), _ -> Optional.empty()), now);
    private MeteredNode.Pod blue;

    @BeforeEach
    void twoNamespacesShareANode() {
        recorder.onChange(node.record(), now);
        node.start("red", "a", 4096);
        blue = node.start("blue", "b", 1024);
    }

    @Test
    void eachNamespacesCopyHoldsItsOwnRowsAlone() {
        passRounds(1);

        assertThat(store.copies)
                .containsOnlyKeys("red", "blue")
                .allSatisfy((namespace, copy) -> assertThat(copy.get(DAY)).isEqualTo(recordedOf(namespace)));
    }

    @Test
    void aNamespaceWhoseCopyFailsHoldsUpNothingAndGetsItLater() {
        store.brokenNamespace = "blue";
        passRounds(10);
        blue.granted = false;
        passRounds(40);
        assertThat(store.copies).containsOnlyKeys("red");
        assertThat(store.histories.get("n").spec().batches()).hasSizeLessThan(3);

        store.brokenNamespace = "";
        passRounds(1);

        assertThat(store.copies.get("blue").get(DAY)).isEqualTo(recordedOf("blue"));
        assertThat(store.openDaysBefore(DAY.plusDays(1))).isEmpty();
    }

    private String recordedOf(String namespace) {
        return store.all().byNamespace().get(namespace).text();
    }

    private void passRounds(int rounds) {
        for (int round = 0; round < rounds; round++) {
            recorder.onChange(node.record(), now);
            node.run(100);
            now = now.plusSeconds(100);
            recorder.onChange(node.record(), now);
            recorder.step(now);
        }
    }
}
