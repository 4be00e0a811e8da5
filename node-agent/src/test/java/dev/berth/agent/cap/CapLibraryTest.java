package dev.berth.agent.cap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.nvml.SimulatedNode;
import dev.berth.api.FreezeReport;
import dev.berth.api.GrantAnswer;
import dev.berth.api.GrantAnswerBuilder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the clients in {@code cap/src/test} under the shipped library, on the simulated driver. */
class CapLibraryTest {
    private static final Path BUILT = Path.of("../cap/target").toAbsolutePath();
    private static final Path NVIDIA = Path.of("../.tools/cuda").toAbsolutePath();

    private final Map<String, String> variables = new HashMap<>();

    @TempDir
    Path folder;

    private SimulatedNode node;
    private BudgetFile budget;

    @BeforeEach
    void giveOneGibibyte() throws Exception {
        node = new SimulatedNode(folder);
        budget = new BudgetFile(folder.resolve("budget"));
        setContextSize(100);
        Path library = Files.copy(BUILT.resolve(CapCheck.LIBRARY), folder.resolve(CapCheck.LIBRARY));
        variables.putAll(Map.of(
                SimulatedNode.VARIABLE,
                node.file(),
                "LD_LIBRARY_PATH",
                SimulatedNode.LIBRARIES + ":" + NVIDIA,
                "LD_PRELOAD",
                library.toString(),
                "BERTH_CAP_BUDGET",
                budget.path().toString()));
    }

    static Stream<String> scenarios() {
        return Stream.of(
                "linear",
                "arrays",
                "pools",
                "host_memory",
                "virtual_memory",
                "graphs",
                "contexts",
                "failures",
                "views",
                "lookups",
                "threads",
                "forks",
                "killed",
                "signals");
    }

    @ParameterizedTest
    @MethodSource("scenarios")
    void holdsTheBudget(String scenario) throws Exception {
        assertThat(run(program("client"), scenario)).isEmpty();
    }

    /** A sanitizer has signal handlers of its own, and needs an address space without random gaps. */
    @ParameterizedTest
    @ValueSource(strings = {"address", "thread"})
    void passesTheSanitizer(String sanitizer) throws Exception {
        variables.remove("LD_PRELOAD");
        variables.put("ASAN_OPTIONS", "detect_leaks=0");

        for (String scenario :
                scenarios().filter(name -> !name.equals("signals")).toList()) {
            assertThat(run("setarch", "-R", program("client-" + sanitizer), scenario))
                    .as(scenario)
                    .isEmpty();
        }
    }

    @Test
    void withoutTheLibraryTheSameClientIsNotRefused() {
        variables.remove("LD_PRELOAD");

        assertThatThrownBy(() -> run(program("client"), "linear")).hasMessageContaining("CUDA_ERROR_OUT_OF_MEMORY");
    }

    @Test
    void hundredsOfProcessesShareOneBudget() throws Exception {
        setContextSize(0);

        assertThat(run(program("client"), "crowd")).isEqualTo(String.valueOf(1088 / 4));
    }

    @Test
    void whatTheAgentMeasuredCountsNeitherForEachContextNorAgainForAGraph() throws Exception {
        budget.setExtra(0, 600L << 20);

        assertThat(run(program("client"), "measured")).isEmpty();
    }

    @Test
    void aNewProcessWaitsWhileThePodIsFrozenAndTheBudgetIsAsBeforeAfterTheThaw() throws Exception {
        PodCap cap = new PodCap(budget);
        GpuSnapshot snapshot = new GpuSnapshot(Optional.of("580.1"), List.of(), true, List.of(), List.of(), Map.of());
        GrantAnswer running = GrantAnswerBuilder.builder()
                .gpus(List.of(new GrantAnswer.Use(node.uuid(0), 1024, 0)))
                .build();
        GrantAnswer frozen = running.withFreeze(new FreezeReport("id", FreezeReport.State.Frozen, null, null, false));
        budget.setExtra(0, 300L << 20);
        for (int sync = 0; sync < 2; sync++) {
            cap.noteCharges(frozen);
            cap.update(frozen, snapshot, true, 100);
        }

        Process job = node.launch("--vram 600Mi --grow 200Mi", variables);
        while (!cap.flags().waiting()) {
            assertThat(job.isAlive()).isTrue();
            Thread.sleep(10);
        }
        assertThat(budget.read(0).contexts()).isZero();
        cap.noteCharges(running);
        cap.update(running, snapshot, true, 100);

        assertThat(job.inputReader().readLine()).isEqualTo("step 1");
        assertThat(job.waitFor()).isEqualTo(1);
        assertThat(budget.read(0).refusedMiB()).isEqualTo(300 + 100 + 600 + 200);
    }

    @Test
    void notesManagedMemory() throws Exception {
        assertThat(budget.readFlags().managedMemory()).isFalse();
        node.launch("--vram 100Mi --managed", variables).inputReader().readLine();

        assertThat(budget.readFlags().managedMemory()).isTrue();
    }

    @AfterEach
    void endJobs() {
        node.close();
    }

    @Test
    void recordsWhatWasRefused() throws Exception {
        run(program("client"), "signals");

        assertThat(budget.read(0).refusedMiB()).isEqualTo(100 + 2048);
    }

    @ParameterizedTest
    @ValueSource(strings = {"cudart-shared", "cudart-static"})
    void nvidiasRuntimeFindsEveryFunctionThroughIt(String client) throws Exception {
        variables.put("BERTH_SIM_TRACE_LOOKUPS", "1");

        List<String> lookups = run(program(client))
                .lines()
                .filter(line -> line.contains(" was looked up by "))
                .toList();

        assertThat(lookups)
                .hasSizeGreaterThan(300)
                .allMatch(line -> line.endsWith(CapCheck.LIBRARY))
                .anyMatch(line -> line.startsWith("cuMemAlloc "));
    }

    /** They load the driver at run time, as a library that is loaded through ctypes does (HAMi 2641). */
    @Test
    void nvidiasPythonBindingsAreRefused() throws Exception {
        assertThat(run(NVIDIA.resolve("python").toRealPath().toString(), "../cap/src/test/bindings.py"))
                .isEqualTo("924 1024 CUDA_SUCCESS CUDA_ERROR_OUT_OF_MEMORY");
    }

    @Test
    void anotherLibrarysNextLookupStillSkipsThatLibrary() throws Exception {
        Path next = Files.copy(Path.of(program("libnext.so")), folder.resolve("libnext.so"));
        variables.merge("LD_PRELOAD", ":" + next, String::concat);

        assertThat(run("sh", "-c", "echo $PPID")).isEqualTo("4242");
    }

    @Test
    void loadsUnderTheOldestGlibcOfCudaImages() throws Exception {
        Path glibc = NVIDIA.resolveSibling("old-glibc").toRealPath();
        variables.put("BERTH_VRAM_FRACTION", "0.05000000");
        Path loader;
        try (Stream<Path> files = Files.list(glibc)) {
            loader = files.filter(file -> file.getFileName().toString().startsWith("ld-linux"))
                    .findAny()
                    .orElseThrow();
        }
        variables.put("LD_BIND_NOW", "1");

        assertThat(run(
                        loader.toString(),
                        "--library-path",
                        glibc.toString(),
                        glibc.resolveSibling("usr/bin/getconf").toString(),
                        "GNU_LIBC_VERSION"))
                .isEqualTo("glibc 2.17");
    }

    @Test
    void rewritesEachCopyOfTheFractionOnce() throws Exception {
        variables.putAll(Map.of("BERTH_VRAM_FRACTION", "0.05000000", "COPY", "0.05000000", "RATE", "0.05"));

        assertThat(run("sh", "-c", "sh -c 'echo $BERTH_VRAM_FRACTION $COPY $RATE --share=0.05000000 10.050000001'"))
                .isEqualTo("0.75000001 0.75000001 0.05 --share=0.75000001 10.050000001");
    }

    @Test
    void changesNothingWithoutABudget() throws Exception {
        variables.putAll(Map.of("BERTH_VRAM_FRACTION", "0.05000000", "BERTH_CAP_BUDGET", folder + "/absent"));

        assertThat(run("sh", "-c", "echo $BERTH_VRAM_FRACTION")).isEqualTo("0.05000000");
        assertThat(run(NVIDIA.resolve("python").toRealPath().toString(), "../cap/src/test/bindings.py"))
                .endsWith("CUDA_SUCCESS CUDA_SUCCESS");
    }

    private void setContextSize(int mib) throws Exception {
        node.fault("context-size " + mib);
        budget.create(List.of(new BudgetFile.Allowance(node.uuid(0), 1024, 1088, 15_360, mib)));
    }

    private static String program(String name) {
        return BUILT.resolve("test").resolve(name).toString();
    }

    private String run(String... command) throws Exception {
        Path output = folder.resolve("output");
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output.toFile());
        builder.environment().putAll(variables);
        Process process = builder.start();
        try {
            assertThat(process.waitFor(Duration.ofSeconds(50)))
                    .as("ended in time")
                    .isTrue();
            assertThat(process.exitValue()).as(Files.readString(output)).isZero();
            return Files.readString(output).strip();
        } finally {
            process.destroyForcibly();
        }
    }
}
