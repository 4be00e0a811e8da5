package dev.berth.agent.gpu.nvml;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProcessUtilizationReaderTest {
    private static final long SECOND = 1_000_000;

    @ParameterizedTest
    @CsvSource({"14, 30, 0, 30", "14, 0, 0, 0", "11, 30, 0,"})
    void onlyTheCoresOfTheLastSecondCountAsThePresentUtilization(long second, long sm, long codec, Integer expected) {
        assertThat(read(second, sm | 50L << 32, codec)
                        .percentByPid()
                        .orElseThrow()
                        .get(7L))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"11, 9, 0, 0, 0, 9", "11, 1, 9, 0, 0, 9", "14, 0, 0, 9, 1, 9", "14, 0, 0, 0, 9, 9", "9, 9, 0, 0, 0,"})
    void thePeakCoversEveryEngineSinceTheLastReading(
            long second, long sm, long memory, long encoder, long decoder, Integer expected) {
        assertThat(read(second, sm | memory << 32, encoder | decoder << 32)
                        .peakPercentByPid()
                        .orElseThrow()
                        .get(7L))
                .isEqualTo(expected);
    }

    /** Reads at 10 s and at 14.5 s from a driver that has one sample of PID 7, and returns the second reading. */
    private static ProcessUtilizationReader.Reading read(long second, long smAndMemory, long codecs) {
        ProcessUtilizationReader reader = new ProcessUtilizationReader();
        reader.read((_, count, _) -> count[0] = 0, 10 * SECOND);
        return reader.read(
                (samples, count, since) -> {
                    if (second * SECOND <= since) {
                        throw new NvmlException("query", NvmlException.NOT_FOUND);
                    }
                    System.arraycopy(new long[] {7, second * SECOND, smAndMemory, codecs}, 0, samples, 0, 4);
                    count[0] = 1;
                },
                14 * SECOND + SECOND / 2);
    }
}
