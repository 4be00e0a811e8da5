package dev.berth.replay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.api.MlPhase;
import dev.berth.replay.csv.CsvException;
import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class LogReplayTest {
    /** Two H100s for 10 s. Both compute for the first half; then one is idle and the other waits for a peer. */
    private static final String LOG = "timestamp, index, utilization.gpu [%], power.draw [W], clocks.current.sm [MHz]\n"
            + IntStream.range(0, 22)
                    .mapToObj(row -> "2025/01/31 23:59:%02d.%03d, %d, %s, 1980 MHz\n"
                            .formatted(
                                    40 + row / 2,
                                    3 * (row % 2),
                                    row % 2,
                                    row < 10 ? "100 %, 550.50 W" : row % 2 == 0 ? "0 %, 70.50 W" : "100 %, 153.00 W"))
                    .collect(Collectors.joining());

    private final List<String> notes = new ArrayList<>();

    @Test
    void findsEachGpusPhasesAndEnergy() throws Exception {
        List<LogReplay.Gpu> gpus = play(LOG);

        assertThat(gpus).extracting(LogReplay.Gpu::energyJoules).containsExactly(3105.0, 3517.5);
        assertThat(gpus.get(0).seconds())
                .contains(
                        Map.entry(MlPhase.Unknown, 2.0),
                        Map.entry(MlPhase.GpuCompute, 5.0),
                        Map.entry(MlPhase.Idle, 3.0));
        assertThat(gpus.get(1).seconds()).containsEntry(MlPhase.NcclCollective, 3.0);
        assertThat(notes).isEmpty();
    }

    static List<String> sameLog() {
        String bare = LOG.replaceAll(" (%|W|MHz)", "");
        return List.of(
                bare,
                LOG.replaceAll("(?m)^([^,]*), ([^,]*), (.*)$", "$3, $2, $1"),
                LOG.replaceAll("(?m)^([^,]*), [^,]*,", "$1,"),
                LOG.replace("index", "uuid").replace(", 0, ", ", GPU-a, ").replace(", 1, ", ", GPU-b, "),
                LOG.replace("1980 MHz", "[N/A]"),
                LOG.replaceAll("(?m), [^,]*$", ""),
                LOG + "2025/01/31 23:59:51.000, 0, 10",
                LOG + "2025/01/31 2",
                LOG + "\"2025/01/31 2",
                bare.replace(", ", "\t").replaceAll("(\\d)\\.", "$1,"),
                bare.replace("\n", ", \"two\nlines\"\n"),
                LOG.replaceAll("(?m)^(.*:45.000)", LOG.lines().findFirst().orElseThrow() + "\n$1"),
                LOG.replace("2025/01/31 23:", ""),
                LOG.replace("2025/01/31", "31.01.2025"),
                "\uFEFFsep=;\r\n"
                        + bare.replace(", ", ";").replaceAll("(\\d)\\.", "$1,").replace("\n", ";\r\n") + ";;;;;\r\n",
                bare.replace(", ", "\",\"").replaceAll("(?m)^(.+)$", "\"$1\"").replace("1980", "1,980"));
    }

    @ParameterizedTest
    @MethodSource("sameLog")
    void takesLogsAsTheyCome(String log) throws Exception {
        assertThat(play(log)).isEqualTo(play(LOG));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            name                              | NVIDIA H100 80GB HBM3        | 3 | 0
            name, power.default_limit [W]     | Next GPU, 700.00 W           | 3 | 0
            name, enforced.power.limit [W]    | Next GPU, 700.00 W           | 3 | 0
            name, power.limit [W]             | NVIDIA H100 80GB HBM3, 200 W | 3 | 0
            name, power.default_limit [W]     | NVIDIA H100 80GB HBM3, 200 W | 0 | 0
            name, power.default_limit [W]     | Next GPU, [N/A]              | 0 | 1
            name                              | NVIDIA H100 PCIe             | 0 | 1
            name                              | NVIDIA GeForce RTX 4090      | 0 | 1
            pstate                            | P0                           | 0 | 1
            """)
    void takesTheLimitsFromTheLogAndDoesWithoutThem(String headings, String cells, double waiting, int noteCount)
            throws Exception {
        String log = LOG.replace("[MHz]", "[MHz], " + headings).replace("1980 MHz", "1980 MHz, " + cells);

        List<LogReplay.Gpu> gpus = play(log.getBytes(StandardCharsets.UTF_8), Optional.empty());

        assertThat(gpus).extracting(LogReplay.Gpu::energyJoules).containsExactly(3105.0, 3517.5);
        assertThat(gpus.get(1).seconds())
                .contains(Map.entry(MlPhase.NcclCollective, waiting), Map.entry(MlPhase.GpuCompute, 8 - waiting));
        assertThat(notes).hasSize(noteCount);
    }

    @Test
    void everySubsetOfTheColumnsGivesTheFiguresThatItHolds() throws Exception {
        List<String[]> rows = LOG.lines()
                .map(line -> line.split(", "))
                .filter(cells -> !cells[1].equals("1"))
                .toList();
        for (int subset = 1; subset < 1 << 5; subset++) {
            BitSet kept = BitSet.valueOf(new long[] {subset});
            String log = rows.stream()
                    .map(cells -> kept.stream().mapToObj(at -> cells[at]).collect(Collectors.joining(", ")))
                    .collect(Collectors.joining("\n"));

            LogReplay.Gpu gpu =
                    play(log.getBytes(StandardCharsets.UTF_8), Optional.empty()).getFirst();

            assertThat(gpu.energyJoules()).as(log).isEqualTo(kept.get(3) ? Double.valueOf(3105) : null);
            assertThat(gpu.seconds())
                    .as(log)
                    .contains(
                            Map.entry(MlPhase.GpuCompute, kept.get(2) ? 5.0 : 0),
                            Map.entry(MlPhase.Unknown, kept.get(2) ? 2.0 : 10));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "Tesla T4,70",
        "rtx3090,350",
        "GeForce RTX 4080 SUPER,320",
        "NVIDIA A100-SXM4-80GB,500",
        "450W,450",
        "RTX 3090 Ti,",
        "RTX A400,"
    })
    void knowsAModelByItsWords(String name, Double watts) {
        assertThat(ModelLimits.named(name).map(limits -> limits.powerLimitW().orElseThrow()))
                .isEqualTo(Optional.ofNullable(watts));
    }

    @ParameterizedTest
    @CsvSource({"40.000,2554.5", "42.000,3105", "45.000,3585"})
    void saysWhereTheEnergyLacksAReading(String second, double joules) throws Exception {
        String log = LOG.replaceFirst("(:" + second + ", 0, \\d+ %, )[\\d.]+ W", "$1[N/A]");

        assertThat(play(log)).extracting(LogReplay.Gpu::energyJoules).containsExactly(joules, 3517.5);
        assertThat(notes).singleElement().asString().contains("GPU 0", "1.0 s");
    }

    @Test
    void refusesAColumnInAnotherUnit() {
        assertThatThrownBy(() -> play(LOG.replace(" W", "").replace("[W]", "[kW]")))
                .hasMessageContaining("power.draw [kW]");
    }

    @Test
    void aQuoteThatSwallowsTheRestIsNoCutOffLastLine() {
        assertThatThrownBy(() -> play(LOG.replace("47.000, 0", "47.000, \"0"))).hasMessageStartingWith("line 16:");
    }

    @Test
    void readsUtf16() throws Exception {
        assertThat(play(("\uFEFF" + LOG).getBytes(StandardCharsets.UTF_16LE))).isEqualTo(play(LOG));
    }

    @Test
    void saysWhatItAssumes() throws Exception {
        assertThat(play(LOG.replaceAll("(?m)^[^,]*, ", ""))).isEqualTo(play(LOG));
        assertThat(notes).singleElement().asString().contains("--interval");
    }

    @ParameterizedTest
    @CsvSource({
        "550.50 W,lots,line 2",
        "550.50 W,550 mW,line 2",
        "70.50 W,-70 W,line 12",
        "'70.50 W, ','',line 12",
        "59:47.000,59:07.000,line 16",
        "23:59:47.000,23:59,line 16",
        "'timestamp, index, utilization.gpu [%], power.draw [W], clocks.current.sm',x,line 1"
    })
    void namesTheLineOfAnythingElse(String good, String bad, String where) {
        assertThatThrownBy(() -> play(LOG.replace(good, bad)))
                .isInstanceOf(CsvException.class)
                .hasMessageStartingWith(where + ":");
    }

    private List<LogReplay.Gpu> play(String log) throws Exception {
        return play(log.getBytes(StandardCharsets.UTF_8));
    }

    private List<LogReplay.Gpu> play(byte[] log) throws Exception {
        return play(log, ModelLimits.named("h100"));
    }

    private List<LogReplay.Gpu> play(byte[] log, Optional<ModelLimits> model) throws Exception {
        return new LogReplay(model, Optional.empty(), OptionalInt.empty())
                .play(new ByteArrayInputStream(log), notes::add);
    }
}
