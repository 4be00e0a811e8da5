package dev.berth.sandbox.hardware;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.process.CommandResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The C programs, which {@code make native} builds. */
class BerthSimTest {
    private static final Path BIN = Path.of("target/sim/bin").toAbsolutePath();

    @TempDir
    Path folder;

    private final List<Process> jobs = new ArrayList<>();

    @BeforeEach
    void createNode() {
        simctl("create", "gpus", "node-0", "t4", "2");
    }

    @AfterEach
    void endJobs() {
        jobs.forEach(job -> job.destroyForcibly().onExit().join());
    }

    @Test
    void checkpointsOnItsSignalAndResumesAtTheNextStep() throws IOException {
        Process job = start("--state", "state", "--step-ms", "5", "--exit-on-checkpoint");
        await().until(() -> Files.exists(folder.resolve("progress")));
        assertThat(signal(job)).isZero();

        long step = Long.parseLong(Disk.read(folder.resolve("state")).strip());
        assertThat(folder.resolve("out")).content().endsWith("step %1$s\ncheckpoint %1$s\n".formatted(step));
        assertThat(folder.resolve("checkpoint")).exists();
        assertThat(run("0", "--state", "state", "--steps", String.valueOf(step + 1))
                        .orThrow())
                .isEqualTo("step " + (step + 1) + "\n");
    }

    @Test
    void aRankAcknowledgesInItsOwnFile() throws IOException {
        Process job = start("--state", "state", "--step-ms", "5", "--rank", "3", "--exit-on-checkpoint");
        await().until(() -> Files.exists(folder.resolve("progress")));
        assertThat(signal(job)).isZero();

        assertThat(folder.resolve("checkpoint.3")).exists();
        assertThat(folder.resolve("checkpoint")).doesNotExist();
    }

    @Test
    void hasNoHandlerWithoutAState() throws IOException {
        Process job = start("--vram", "1Gi");
        await().until(() -> gpu(0).usedMiB() == 1024);

        assertThat(signal(job)).isEqualTo(128 + 10);
        assertThat(gpu(0).usedMiB()).isZero();
    }

    @Test
    void recordsASignalThatKillsItAndWhoHeldTheMemoryThatItCouldNotHave() throws IOException {
        Process job = start("--vram", "10Gi", "--record", "record");
        await().until(() -> gpu(0).usedMiB() == 10240);
        run("0", "--vram", "5Gi", "--record", "record");

        assertThat(signal(job)).isEqualTo(128 + 10);
        assertThat(folder.resolve("record"))
                .content()
                .contains(" no-memory %s 5120 %s=10240\n".formatted(gpu(0).uuid(), job.pid()), " exit 1\n")
                .containsPattern(" " + job.pid() + " signal 10 \\d+\n$");
    }

    @Test
    void aGpuHoldsItsTotalLessWhatTheDriverReserves() {
        assertThat(run("all", "--vram", "14972Mi", "--steps", "0").exitCode()).isZero();
        assertThat(run("1", "--vram", "14973Mi").output()).contains("out of memory on GPU 1");

        assertThat(List.of(gpu(0), gpu(1)))
                .allMatch(gpu -> gpu.peakUsedMiB() == 14972)
                .extracting(SimulatedGpu::failedAllocations)
                .containsExactly(0L, 1L);
    }

    @Test
    void aLeakingGpuKeepsADeadJobsMemoryUntilItIsCleared() {
        simctl("fault", "gpus", "--gpu", "0", "leak");
        run("all", "--vram", "2Gi", "--steps", "0").orThrow();
        assertThat(List.of(gpu(0).usedMiB(), gpu(1).usedMiB())).containsExactly(2048L, 0L);

        simctl("fault", "gpus", "clear");
        assertThat(gpu(0).usedMiB()).isZero();
    }

    @ParameterizedTest
    @CsvSource({
        "void, --vram=1Gi, no GPU is visible",
        "GPU-x, --vram=1Gi, has no GPU",
        "0, --vram=4096, such as 10Gi",
        "0, --phases=Napping:1s, GpuCompute",
        "0, --steps=-1, whole number"
    })
    void refusesWhatItCannotDo(String devices, String flag, String message) {
        assertThatThrownBy(run(devices, flag)::orThrow).hasMessageContaining(message);
    }

    private static int signal(Process job) {
        CommandResult.of(List.of("sh", "-c", "kill -USR1 " + job.pid())).orThrow();
        await().until(() -> !job.isAlive());
        return job.exitValue();
    }

    private Process start(String... flags) throws IOException {
        jobs.add(program("berth-sim", "0", flags)
                .redirectOutput(folder.resolve("out").toFile())
                .start());
        return jobs.getLast();
    }

    private CommandResult run(String devices, String... flags) {
        return CommandResult.of(program("berth-sim", devices, flags), "");
    }

    private SimulatedGpu gpu(int index) {
        return JsonFiles.parse(simctl("smi", "gpus"), SimulatedGpu[].class)[index];
    }

    private String simctl(String... arguments) {
        return CommandResult.of(program("berth-simctl", "", arguments), "").orThrow();
    }

    private ProcessBuilder program(String name, String devices, String... arguments) {
        ProcessBuilder builder = new ProcessBuilder(BIN.resolve(name).toString()).directory(folder.toFile());
        builder.command().addAll(List.of(arguments));
        builder.environment()
                .putAll(Map.of("BERTH_SIM_NODE", "gpus", "BERTH_DIR", ".", "NVIDIA_VISIBLE_DEVICES", devices));
        return builder;
    }
}
