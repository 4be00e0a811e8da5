package dev.berth.agent.gpu.nvml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.api.GpuLink;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LinkReaderTest {
    private final NvmlDriver driver = new NvmlDriver(
            SimulatedNode.LIBRARIES.resolve("libnvidia-ml.so.1").toString(),
            NvmlTimeouts.waitingFor(Duration.ofSeconds(2)));
    private SimulatedNode node;

    @BeforeEach
    void setUp(@TempDir Path folder) throws Exception {
        node = new SimulatedNode(folder, 4);
        node.plugIn();
        node.fault("nvlink 0,2");
        node.fault("pcie-switch 2,3");
    }

    @AfterEach
    void tearDown() {
        driver.close();
        node.close();
    }

    @Test
    void readsNvLinkAndPcieDistanceOnceForEachLoadOfTheDriver() throws Exception {
        List<String> before = List.of("X NODE NV SYS", "NODE X SYS SYS", "NV SYS X PIX", "SYS SYS PIX X");
        assertThat(rows()).isEqualTo(before);
        node.fault("nvlink 0,1");
        assertThat(rows()).isEqualTo(before);
        node.fault("reload");
        assertThatThrownBy(driver::read).isInstanceOf(DriverException.class);
        assertThat(rows()).startsWith("X NV SYS SYS");
    }

    @Test
    void reportsNothingWhereAllPairsAreAlike() throws Exception {
        node.fault("nvlink 0,1,2,3");
        assertThat(rows()).isEmpty();
    }

    @Test
    void doesWithoutEitherCall() throws Exception {
        node.fault("error nvmlDeviceGetP2PStatus 13");
        assertThat(rows()).startsWith("X NODE SYS SYS");
        node.fault("error nvmlDeviceGetTopologyCommonAncestor 3");
        node.fault("reload");
        assertThatThrownBy(driver::read).isInstanceOf(DriverException.class);
        assertThat(rows()).isEmpty();
    }

    @Test
    void readsAgainWhenAGpuComesBack() throws Exception {
        node.fault("--gpu 0 lost");
        assertThat(rows()).containsExactly("SYS X SYS SYS", "SYS SYS X PIX", "SYS SYS PIX X");
        node.fault("clear");
        assertThat(rows()).startsWith("X NODE NV SYS");
    }

    @Test
    void aQueryThatHangsDoesNotStopTheReadings() throws Exception {
        node.fault("hang nvmlDeviceGetP2PStatus");
        assertThat(rows()).isEmpty();
        assertThat(driver.read().gpus()).hasSize(4).hasOnlyElementsOfType(GpuReading.Measured.class);
        node.fault("clear");
        await().untilAsserted(() -> assertThat(rows()).hasSize(4));
    }

    /** The links of a new reading, in the order of the GPUs. */
    private List<String> rows() throws DriverException {
        DriverReading reading = driver.read();
        return reading.gpus().stream()
                .flatMap(gpu -> gpu instanceof GpuReading.Measured measured
                        ? Stream.ofNullable(reading.links().get(measured.uuid()))
                        : Stream.empty())
                .map(GpuLink::format)
                .toList();
    }
}
