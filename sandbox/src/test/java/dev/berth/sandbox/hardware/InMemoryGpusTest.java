package dev.berth.sandbox.hardware;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.NodeDir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InMemoryGpusTest {
    @TempDir
    Path folder;

    @Test
    void seesAJobComeAndGo() throws IOException {
        Files.createSymbolicLink(folder.resolve("libexec"), Path.of("target").toAbsolutePath());
        Install install = new Install(folder);
        Simctl simctl = new Simctl(install);
        NodeDir node = new NodeDir("node-0", folder.resolve("node-0"));
        simctl.create(node, "l40s", 1);
        new KernelFiles(node).boot();
        InMemoryGpus gpus = new InMemoryGpus(simctl, node, simctl.smi(List.of(node)));
        Supplier<GpuReading.Measured> gpu =
                () -> (GpuReading.Measured) gpus.read().gpus().getFirst();

        ProcessBuilder builder =
                new ProcessBuilder(install.simBin().resolve("berth-sim").toString(), "--vram=2Gi");
        builder.environment().putAll(node.driverVariables("/a"));
        builder.environment().put("NVIDIA_VISIBLE_DEVICES", gpu.get().uuid());
        Process job = builder.start();
        try {
            await().until(() -> gpu.get().usedMiB() == 2048);
            assertThat(gpu.get().processes()).extracting(ProcessInfo::pid).containsExactly(job.pid());
        } finally {
            job.destroyForcibly().onExit().join();
        }
        assertThat(gpu.get().usedMiB()).isZero();
    }
}
