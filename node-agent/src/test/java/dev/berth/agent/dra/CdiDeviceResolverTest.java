package dev.berth.agent.dra;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CdiDeviceResolverTest {
    private static final String GPU = "GPU-4d4f434b-0000-0000-0000-000000000003";
    private static final String DRIVER = "550.163.01";

    @TempDir
    Path host;

    @Test
    void usesNvidiasSpecWhereThatNamesTheGpu() throws IOException {
        lay("management.yaml");
        lay("nvidia.yaml");

        assertThat(resolve(DRIVER)).containsExactly(Map.entry(GPU, "nvidia.com/gpu=" + GPU));
        assertThat(host.resolve("run/cdi")).doesNotExist();
    }

    @Test
    void takesOnlyThatGpuFromTheManagementSpec() throws IOException {
        lay("management.yaml");

        assertThat(resolve(DRIVER)).containsExactly(Map.entry(GPU, "berth.dev/gpu=" + GPU));
        JsonNode spec = written();
        assertThat(spec.path("devices").findValuesAsText("path")).containsExactly("/dev/nvidia3");
        assertThat(spec.at("/containerEdits/deviceNodes").findValuesAsText("path"))
                .containsExactlyInAnyOrder("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools");
        assertThat(spec.at("/containerEdits/hooks")).hasSize(3);
        assertThat(spec.at("/containerEdits/mounts").findValuesAsText("containerPath"))
                .contains("/usr/lib/x86_64-linux-gnu/libcuda.so." + DRIVER);
    }

    @Test
    void passesOverTheSpecsOfAnEarlierDriverAndThoseThatCannotBeRead() throws IOException {
        lay("management.yaml");
        lay("nvidia.yaml");
        Files.writeString(host.resolve("etc/cdi/broken.json"), "{");

        assertThat(resolve("580.82.07")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "home/kubernetes/bin/nvidia, lib64, bin, dev",
        "run/nvidia/driver, usr/lib/x86_64-linux-gnu, usr/bin, run/nvidia/driver/dev",
        "., usr/lib64, usr/bin, dev"
    })
    void writesASpecFromTheDriversFolder(String root, String libraries, String programs, String devices)
            throws IOException {
        Path folder = Files.createDirectories(host.resolve(root, libraries).normalize());
        for (String library : List.of("libcuda.so.", "libnvidia-ml.so.")) {
            Files.createSymbolicLink(
                    folder.resolve(library + "1"),
                    Files.createFile(folder.resolve(library + DRIVER)).getFileName());
        }
        Files.createFile(folder.resolve("libnvme.so.1"));
        Files.createFile(Files.createDirectories(host.resolve(root, programs)).resolve("nvidia-smi"));
        for (String file : List.of("nvidia0", "nvidia3", "nvidiactl")) {
            Files.createFile(Files.createDirectories(host.resolve(devices)).resolve(file));
        }

        assertThat(resolve(DRIVER)).isEmpty();
        Files.createFile(host.resolve(devices, "nvidia-uvm"));

        assertThat(resolve(DRIVER)).containsOnlyKeys(GPU);
        JsonNode spec = written();
        assertThat(spec.path("devices").findValuesAsText("hostPath")).containsExactly("/" + devices + "/nvidia3");
        assertThat(spec.findValuesAsText("containerPath"))
                .contains(
                        "/usr/lib/x86_64-linux-gnu/libcuda.so.1", "/usr/lib64/libnvidia-ml.so.1", "/usr/bin/nvidia-smi")
                .noneMatch(path -> path.contains("nvme"));
        assertThat(spec.findValuesAsText("hostPath"))
                .allSatisfy(path -> assertThat(host.resolve(path.substring(1))).isRegularFile());
    }

    private void lay(String spec) throws IOException {
        Files.copy(
                Path.of("src/test/resources/cdi", spec),
                Files.createDirectories(host.resolve("etc/cdi")).resolve(spec));
    }

    private Map<String, String> resolve(String driver) throws IOException {
        return new CdiDeviceResolver(new CdiFolder(host), host).resolve(List.of(GPU), driver, _ -> Optional.of(3));
    }

    private JsonNode written() throws IOException {
        return new ObjectMapper()
                .readTree(host.resolve("run/cdi/berth.dev-gpu.json").toFile());
    }
}
