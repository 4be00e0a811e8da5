package dev.berth.operator.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.adoption.ContainerGpus;
import dev.berth.api.Alarm;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuShare;
import dev.berth.api.PodAnnotation;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GpuInjectionTest {
    private static final long TOTAL_MIB = 81_920;

    /** PyTorch has reported 689 MiB outside its allocator for one process, and 1,587 MiB for a distributed rank. */
    @ParameterizedTest
    @CsvSource({"1024, 689", "4096, 689", "8192, 1587", "81000, 1587"})
    void aJobWhoseAllocatorReachesTheFractionDoesNotOverrun(long grantMiB, long outsideAllocatorMiB) {
        Map<String, String> annotations = GpuInjection.of(GpuInjection.Mode.CDI, Optional.empty(), Optional.empty())
                .annotations(
                        new GpuAssignment("grant", "node", List.of(new GpuShare("GPU-a", grantMiB))),
                        List.of("main"),
                        ContainerGpus.NONE,
                        Map.of("GPU-a", TOTAL_MIB));
        long capMiB = (long) (Double.parseDouble(annotations.get(PodAnnotation.VRAM_FRACTION.key())) * TOTAL_MIB);

        assertThat(capMiB).isPositive();
        assertThat(Alarm.isOverrun(capMiB + outsideAllocatorMiB, grantMiB)).isFalse();
    }
}
