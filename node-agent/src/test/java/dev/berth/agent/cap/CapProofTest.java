package dev.berth.agent.cap;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.FaultReading;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.nvml.NvmlDriver;
import dev.berth.agent.gpu.nvml.NvmlTimeouts;
import dev.berth.agent.gpu.nvml.SimulatedNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CapProofTest {
    private static final Path BUILT = Path.of("../cap/target").toAbsolutePath();

    @TempDir
    Path folder;

    @Test
    void theShippedLibraryPassesAndTheContextIsMeasured() throws Exception {
        CapProof proof = prove(BUILT.resolve(CapCheck.LIBRARY));

        assertThat(proof.problem()).isEmpty();
        assertThat(proof.contextMiB()).isEqualTo(300);
        assertThat(proof.checks())
                .containsOnlyKeys("size", "dlsym", "cuGetProcAddress", "pool", "virtual")
                .doesNotContainValue(false);
    }

    @Test
    void aLibraryThatHoldsNothingFails() throws Exception {
        CapProof proof = prove(Files.copy(BUILT.resolve("test/libnext.so"), folder.resolve(CapCheck.LIBRARY)));

        assertThat(proof.problem()).isPresent();
        assertThat(proof.checks()).hasSize(5).doesNotContainValue(true);
    }

    @Test
    void aProofIsKeptForItsDriverAndRepeatedForAnother() {
        List<String> tried = new CopyOnWriteArrayList<>();
        Function<String, CapProof> check = uuid -> {
            tried.add(uuid);
            return new CapProof(300, Map.of(), Optional.empty());
        };
        assertThat(settled(check, "580.1", true).contextMiB()).contains(300L);

        assertThat(settled(check, "580.1", false).contextMiB()).contains(300L);
        assertThat(settled(check, "590.1", false)
                        .condition(List.of(), Instant.EPOCH)
                        .getReason())
                .isEqualTo("NotChecked");
        assertThat(tried).hasSize(1);
    }

    @Test
    void aFailedProofLeavesTheNodeOpenWithoutTheCap() {
        CapProver prover = settled(_ -> CapProof.failed("no"), "580.1", true);

        assertThat(prover.contextMiB()).isEmpty();
        assertThat(prover.holdsUp("GPU-a")).isFalse();
        assertThat(prover.condition(List.of(), Instant.EPOCH).getReason()).isEqualTo("CheckFailed");
    }

    private CapProver settled(Function<String, CapProof> check, String driver, boolean idle) {
        Semaphore ended = new Semaphore(0);
        CapProver prover = new CapProver(folder.resolve(CapCheck.LIBRARY), check, ended::release);
        GpuDevice gpu = new GpuDevice(
                0,
                "GPU-a",
                "T4",
                new GpuDevice.Memory(1, 1, 0),
                List.of(),
                ComputeMode.DEFAULT,
                FaultReading.NONE,
                Optional.empty());
        GpuSnapshot snapshot = new GpuSnapshot(Optional.of(driver), List.of(gpu), true, List.of(), List.of(), Map.of());
        prover.update(snapshot, _ -> idle, Duration.ZERO);
        if (prover.holdsUp("GPU-a")) {
            ended.acquireUninterruptibly();
            prover.update(snapshot, _ -> idle, Duration.ofSeconds(1));
        }
        return prover;
    }

    private CapProof prove(Path library) throws Exception {

        try (SimulatedNode node = new SimulatedNode(folder);
                NvmlDriver driver = new NvmlDriver(
                        SimulatedNode.LIBRARIES.resolve("libnvidia-ml.so.1").toString(),
                        NvmlTimeouts.waitingFor(Duration.ofSeconds(10)))) {
            node.plugIn();
            node.fault("context-size 300");
            Path program = node.layCapPrograms(folder.resolve("programs")).resolve(CapCheck.PROGRAM);
            return new CapCheck(program, library, Optional.of(SimulatedNode.LIBRARIES.resolve("libcuda.so.1")), driver)
                    .run(node.uuid(1), folder);
        }
    }
}
