package dev.berth.agent.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.host.FileStamp;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FileBaselineTest {
    private static final Instant SIGNAL = Instant.parse("2026-01-01T00:00:10.500Z");
    private static final Instant NOW = SIGNAL.plusSeconds(5);

    @ParameterizedTest
    @CsvSource({
        "-60000, -60000, 1, false",
        "-2, -2, 1, false",
        "-2, -2, 2, true",
        "-60000, -3, 1, true",
        "-60000, -500, 1, true",
        "-60000, -30000, 2, false",
        "9000, 9000, 1, false",
        "9000, 100, 1, true"
    })
    void aTouchCountsIfTheFileHasChangedSinceTheSignal(
            long beforeMillis, long afterMillis, String inodeAfter, boolean counts) {
        FileStamp before = new FileStamp(SIGNAL.plusMillis(beforeMillis), "1");
        FileBaseline baseline = new FileBaseline(SIGNAL, Optional.of(Map.of("checkpoint", before)));

        assertThat(baseline.isFresh("checkpoint", new FileStamp(SIGNAL.plusMillis(afterMillis), inodeAfter), NOW))
                .isEqualTo(counts);
    }

    @ParameterizedTest
    @CsvSource({"-400, false", "-3, true", "2000, true", "9000, false"})
    void afterARestartOnlyItsTimeCanTell(long millis, boolean counts) {
        FileBaseline baseline = new FileBaseline(SIGNAL, Optional.empty());

        assertThat(baseline.isFresh("checkpoint", new FileStamp(SIGNAL.plusMillis(millis), "1"), NOW))
                .isEqualTo(counts);
    }
}
