package dev.berth.agent.power.tuning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.host.HostSettings;
import dev.berth.agent.host.Journal;
import dev.berth.agent.host.PodCgroups;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CpuFrequencyTunerTest {
    private static final String TRAINER = "11111111-1111-1111-1111-111111111111";
    private static final String OTHER =
            "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod22222222_2222_2222_2222_222222222222.slice";

    @TempDir
    Path sys;

    @BeforeEach
    void layEightCoresInPairs() throws IOException {
        for (int first = 0; first < 8; first += 2) {
            String policy = "devices/system/cpu/cpufreq/policy" + first + "/";
            put(policy + "related_cpus", first + " " + (first + 1));
            put(policy + "cpuinfo_min_freq", "800000");
            put(policy + "cpuinfo_max_freq", "3600000");
            put(policy + "scaling_min_freq", first == 4 ? "1200000" : "800000");
            put(policy + "scaling_max_freq", "3000000");
        }
        String trainer = "fs/cgroup/kubepods.slice/kubepods-pod" + TRAINER.replace('-', '_') + ".slice/";
        put(trainer + "main/cpuset.cpus", "2-6");
        put(trainer + "pause/cpuset.cpus", "");
        put("fs/cgroup/" + OTHER + "/main/cpuset.cpus", "0-1,7");
    }

    @Test
    void capsOnlyThePodsOwnCoresWithinTheirRangeAndTheNextRunRestoresThem() throws IOException {
        assertThat(start().apply(Map.of(TRAINER, 0.0))).isEmpty();
        assertThat(ceilings()).containsExactly("3000000", "800000", "1200000", "3000000");

        start().apply(Map.of(TRAINER, 0.99));
        assertThat(ceilings()).containsOnly("3000000");

        start().apply(Map.of(TRAINER, 0.5));
        assertThat(ceilings()).contains("2200000");
        start().apply(Map.of());
        assertThat(ceilings()).containsOnly("3000000");
    }

    @ParameterizedTest
    @ValueSource(strings = {"0-7", ""})
    void givesBackCoresThatAnotherPodMayRunOn(String cores) throws IOException {
        CpuFrequencyTuner frequency = start();
        frequency.apply(Map.of(TRAINER, 0.0));
        put("fs/cgroup/" + OTHER + "/main/cpuset.cpus", cores);
        frequency.apply(Map.of(TRAINER, 0.0));
        assertThat(ceilings()).containsOnly("3000000");
    }

    private CpuFrequencyTuner start() {
        return new CpuFrequencyTuner(new HostSettings(sys, new Journal(sys.resolve("state"), "boot")));
    }

    private List<String> ceilings() {
        return Stream.of(0, 2, 4, 6)
                .map(first -> PodCgroups.read(
                                sys.resolve("devices/system/cpu/cpufreq/policy" + first + "/scaling_max_freq"))
                        .strip())
                .toList();
    }

    private void put(String path, String text) throws IOException {
        Files.createDirectories(sys.resolve(path).getParent());
        Files.writeString(sys.resolve(path), text + "\n");
    }
}
