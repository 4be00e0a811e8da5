package dev.berth.usage;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VramPeakTest {
    @ParameterizedTest
    @CsvSource({
        "10240, 2048, 2560",
        "10240, 1, 256",
        "10240, 0, 0",
        "10000, 9900, 10000",
        "4096, 6000, 7680",
        "12288, 14000, 15000"
    })
    void theSuggestionHasHeadroomAndPassesTheGrantOnlyAfterAnOverrun(long grantedMiB, long peakMiB, long suggestedMiB) {
        assertThat(VramPeak.of(grantedMiB, peakMiB, 15_000).suggestedMiB()).isEqualTo(suggestedMiB);
    }
}
