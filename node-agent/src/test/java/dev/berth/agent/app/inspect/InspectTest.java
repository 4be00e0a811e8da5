package dev.berth.agent.app.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berth.agent.app.AgentMain;
import dev.berth.agent.gpu.nvml.SimulatedNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command in a JVM of its own, with the library that the loader finds. */
class InspectTest {
    private record Result(int status, String output) {}

    @TempDir
    private Path folder;

    private SimulatedNode node;

    @BeforeEach
    void setUp() throws Exception {
        node = new SimulatedNode(folder);
    }

    @AfterEach
    void tearDown() {
        node.close();
    }

    @Test
    void listsEachGpuAndLeavesOutWhatItDoesNotReport() throws Exception {
        long pid = node.run("--vram 4Gi");
        node.fault("--gpu 0 error nvmlDeviceGetPowerUsage 3");
        node.fault("--gpu 1 error nvmlDeviceGetMemoryInfo 3");

        Result json = inspect(SimulatedNode.LIBRARIES, "json");
        assertThat(json.status()).isZero();
        JsonNode gpus = new ObjectMapper().readTree(json.output());
        assertThat(gpus).hasSize(2);
        assertThat(gpus.at("/0/uuid").asText()).startsWith("GPU-");
        assertThat(Stream.of(
                                "model",
                                "totalMiB",
                                "usableMiB",
                                "powerLimitW",
                                "maxGraphicsClockMHz",
                                "processes/0/pid",
                                "processes/0/name",
                                "processes/0/usedMiB")
                        .map(field -> gpus.at("/0/" + field).asText()))
                .containsExactly("Tesla T4", "15360", "14972", "70.0", "1590", Long.toString(pid), "berth-sim", "4096");
        assertThat(gpus.get(0).has("powerW")).isFalse();
        assertThat(gpus.at("/1/reason").asText()).isEqualTo("memory_not_supported");
        assertThat(gpus.get(1).has("totalMiB")).isFalse();

        assertThat(inspect(SimulatedNode.LIBRARIES, "text").output())
                .contains("4096 MiB used, 14972 MiB usable", "memory_not_supported")
                .doesNotContain("null");
    }

    @Test
    void saysInOneLineThatNoDriverIsLoaded() throws Exception {
        node.fault("no-driver");

        assertNoDriver(inspect(SimulatedNode.LIBRARIES, "json"));
    }

    @Test
    void dropsTheBannerOfAStubLibrary() throws Exception {
        Path source = Files.writeString(folder.resolve("stub.c"), """
                #include <stdio.h>
                int nvmlInit_v2(void) { puts("WARNING:\\nthis is a stub"); return 9; }
                """);
        Process compiler = new ProcessBuilder(
                        "gcc", "-shared", "-fPIC", "-o", folder + "/libnvidia-ml.so.1", source.toString())
                .start();
        assertThat(compiler.waitFor()).isZero();

        assertNoDriver(inspect(folder, "text"));
    }

    private static void assertNoDriver(Result result) {
        assertThat(result.status()).isOne();
        assertThat(result.output().lines()).singleElement().asString().contains("the driver is not loaded");
    }

    private Result inspect(Path libraries, String format) throws Exception {
        ProcessBuilder builder = new ProcessBuilder(
                System.getProperty("java.home") + "/bin/java",
                "--enable-native-access=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                AgentMain.class.getName(),
                "inspect",
                "-o",
                format);
        // The JVM announces these on standard error.
        builder.environment().keySet().removeAll(Set.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        builder.environment()
                .putAll(Map.of("LD_LIBRARY_PATH", libraries.toString(), SimulatedNode.VARIABLE, node.file()));
        Process inspect = builder.redirectErrorStream(true).start();
        String output = inspect.inputReader().readAllAsString();
        return new Result(inspect.waitFor(), output);
    }
}
