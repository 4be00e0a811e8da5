package dev.berth.sandbox.packing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.operator.placement.PlacementPolicy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PackingExperimentTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {"1000,1,1,1000,;1.0", "1000,1,1,400,;0.8", "5000,1,1,500,;0.25", "1000,1,2,1000,T4|P100;0.5"})
    void allocatesWhatGpusCpusAndModelsAllow(String pod, double share) throws IOException {
        Path nodes = Files.writeString(
                folder.resolve("nodes"),
                "\uFEFFcpu_milli;memory_mib;gpu;model\r\n8000;64;2;T4\r\n8000;64;2;A10\r\n;;;\r\n");
        Path pods =
                Files.writeString(folder.resolve("pods"), "cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n" + pod);

        assertThat(PackingExperiment.allocated(
                        Trace.hosts(nodes), Trace.tasks(pods), PlacementPolicy.FRAGMENTATION_AWARE, 0))
                .isEqualTo(share);
    }

    @Test
    void namesTheLineAndColumnOfABadValue() throws IOException {
        Path pods = Files.writeString(folder.resolve("pods"), "cpu_milli,memory_mib,num_gpu,gpu_milli\n1,1,1,0.5\n");

        assertThatThrownBy(() -> Trace.tasks(pods)).hasMessageContainingAll("line 2", "gpu_milli", "0.5");
    }
}
