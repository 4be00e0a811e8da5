package dev.berth.agent.gpu.nvml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.agent.gpu.UnavailableReason;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NvmlDriverTest {
    private static final NvmlTimeouts PATIENCE = NvmlTimeouts.waitingFor(Duration.ofSeconds(20));

    private final NvmlDriver driver =
            new NvmlDriver(SimulatedNode.LIBRARIES.resolve("libnvidia-ml.so.1").toString(), PATIENCE);
    private SimulatedNode node;

    @BeforeEach
    void setUp(@TempDir Path folder) throws Exception {
        node = new SimulatedNode(folder);
        node.plugIn();
    }

    @AfterEach
    void tearDown() {
        driver.close();
        node.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"580.82.07", "535.43.02", "535.86.10", "535.98", "535.104.05"})
    void readsMemoryAndAllThreeListsOnEachDriver(String version) throws Exception {
        node.fault("driver-version " + version);
        List<ProcessInfo> started = List.of(
                new ProcessInfo(node.run("--vram 4Gi"), ProcessInfo.Kind.Compute, OptionalLong.of(4096)),
                new ProcessInfo(node.run("--vram 1Gi"), ProcessInfo.Kind.Compute, OptionalLong.of(1024)),
                new ProcessInfo(node.run("--vram 100Mi --graphics"), ProcessInfo.Kind.Graphics, OptionalLong.of(100)),
                new ProcessInfo(node.run("--vram 200Mi --mps"), ProcessInfo.Kind.Mps, OptionalLong.of(200)));

        assertThat(driver.read().driverVersion()).isEqualTo(version);
        assertThat(List.of(gpu(0).totalMiB(), gpu(0).reservedMiB(), gpu(0).usedMiB()))
                .containsExactly(15_360L, 388L, 5420L);
        assertThat(gpu(0).processes()).containsExactlyInAnyOrderElementsOf(started);
        assertThat(gpu(1).processes()).isEmpty();
        assertThat(gpu(1).uuid()).startsWith("GPU-").isNotEqualTo(gpu(0).uuid());
    }

    @Test
    void aQuickSampleShowsEveryGpuOrNone() throws Exception {
        node.run("--vram 1Gi");
        assertThat(driver.quickSample()).as("before the first reading").isEmpty();

        driver.read();
        assertThat(driver.quickSample()).extracting(QuickSample::usedMiB).containsExactly(1024L, 0L);

        node.fault("--gpu 1 lost");
        assertThat(driver.quickSample()).isEmpty();
    }

    @Test
    void makesRoomForALongList() throws Exception {
        for (int i = 0; i < 20; i++) {
            node.run("--vram 10Mi");
        }

        assertThat(gpu(0).processes()).hasSize(20);
    }

    @ParameterizedTest
    @CsvSource({
        "error nvmlDeviceGetMemoryInfo 3, MEMORY_NOT_SUPPORTED, true",
        "error nvmlDeviceGetMemoryInfo 999, NVML_QUERY_FAILED, true",
        "error nvmlDeviceGetComputeRunningProcesses 3, NVML_QUERY_FAILED, true",
        "error nvmlDeviceGetComputeRunningProcesses 7, NVML_QUERY_FAILED, true",
        "error nvmlDeviceGetGraphicsRunningProcesses 10, NVML_QUERY_FAILED, true",
        "error nvmlDeviceGetHandleByIndex 4, NVML_QUERY_FAILED, false",
        "lost, GPU_LOST, false"
    })
    void oneGpuFailsAloneAndRecovers(String fault, UnavailableReason reason, boolean identified) throws Exception {
        node.fault("--gpu 0 " + fault);
        GpuReading.Failed failed = (GpuReading.Failed) driver.read().gpus().getFirst();
        assertThat(failed.reason()).isEqualTo(reason);
        assertThat(failed.uuid().isPresent()).isEqualTo(identified);
        assertThat(gpu(1).usableMiB()).isEqualTo(14_972);

        node.fault("clear");
        assertThat(gpu(0).usableMiB()).isEqualTo(14_972);
    }

    @Test
    void doesWithoutTheListsThatAGpuLacks() throws Exception {
        node.run("--vram 1Gi");
        node.fault("error nvmlDeviceGetMPSComputeRunningProcesses 13");
        node.fault("error nvmlDeviceGetGraphicsRunningProcesses 3");

        assertThat(gpu(0).processes()).hasSize(1);
    }

    @Test
    void opensTheDriverAgainWhenItArrivesOrIsReloaded() throws Exception {
        node.fault("no-driver");
        assertThatThrownBy(driver::read).isInstanceOf(DriverException.class).hasMessageContaining("answered 9");
        node.fault("clear");
        assertThat(driver.read().gpus()).hasSize(2);

        node.fault("reload");
        assertThatThrownBy(driver::read).isInstanceOf(DriverException.class);
        assertThat(driver.read().gpus()).hasSize(2);
    }

    @Test
    void saysWhenThereIsNoLibrary() {
        assertThatThrownBy(new NvmlDriver("libberth-absent.so.1", PATIENCE)::read)
                .isInstanceOf(DriverException.class)
                .hasMessageContaining("cannot be loaded")
                .hasMessageNotContaining("\n");
    }

    private GpuReading.Measured gpu(int index) throws DriverException {
        return (GpuReading.Measured) driver.read().gpus().get(index);
    }
}
