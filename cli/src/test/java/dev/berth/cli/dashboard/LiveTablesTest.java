package dev.berth.cli.dashboard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.cli.Samples;
import dev.berth.cli.text.Json;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import org.junit.jupiter.api.Test;

class LiveTablesTest {
    private final LiveTables tables = new LiveTables();

    @Test
    void aSubscriberGetsEveryRowAndThenOnlyTheLatestOfWhatChanges() throws InterruptedException {
        tables.put("t", "a", Samples.json("1"));
        tables.put("t", "b", Samples.json("1"));
        try (LiveTables.Subscription subscription = tables.subscribe()) {
            assertThat(Json.parse(subscription.next(Duration.ZERO))).hasSize(2);

            tables.put("t", "a", Samples.json("1"));
            assertThat(subscription.next(Duration.ZERO)).isEqualTo("[]");

            tables.put("t", "a", Samples.json("2"));
            tables.put("t", "a", Samples.json("3"));
            tables.remove("t", "b");
            assertThat(Json.parse(subscription.next(Duration.ZERO)))
                    .isEqualTo(Samples.json("[['t', 'a', 3], ['t', 'b', null]]"));
        }
    }

    @Test
    void theHistoryKeepsTheLatestChangesOfOneWorkloadAlone() {
        WorkloadHistory history = new WorkloadHistory(InstantSource.fixed(Instant.EPOCH));
        for (int i = 0; i <= 2 * WorkloadHistory.MOST_SAMPLES + 1; i++) {
            history.record("ns/w", "old", Samples.json("{'state': 'Running', 'vramUsedMiB': " + i / 2 + "}"));
        }
        assertThat(history.samples("ns/w", "old"))
                .hasSize(WorkloadHistory.MOST_SAMPLES)
                .startsWith(new WorkloadHistory.Sample(0, "Running", 1));

        history.record("ns/w", "new", Samples.json("{'state': 'Novel'}"));
        assertThat(history.samples("ns/w", "new")).containsExactly(new WorkloadHistory.Sample(0, "Novel", 0));
    }
}
