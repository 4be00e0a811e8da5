package dev.berth.operator.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuLink;
import dev.berth.operator.placement.Gpu;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GpuLinksTest {
    private static final String[] TWO_PAIRS = {"X PIX NV SYS", "PIX X SYS NV", "NV SYS X PIX", "SYS NV PIX X"};

    private final Cluster cluster = new Cluster();

    @Test
    void aPodTakesAnNvLinkPairBeforeAPcieSwitch() {
        connect(TWO_PAIRS);
        assertThat(place("whole", 2)).containsExactly(0, 2);
        assertThat(place("whole", 2)).containsExactly(1, 3);
    }

    @Test
    void aPodTakesThePairThatIsFree() {
        connect(TWO_PAIRS);
        cluster.run("busy", "1Gi", 0, "a/2");
        assertThat(place("whole", 2)).containsExactly(1, 3);
    }

    @Test
    void withoutNvLinkThePcieDistanceDecides() {
        connect("X SYS NODE PHB", "SYS X SYS SYS", "NODE SYS X PXB", "PHB SYS PXB X");
        assertThat(place("whole", 2)).containsExactly(2, 3);
    }

    @Test
    void sharesTakeTheFullerOfTwoEqualPairs() {
        connect(TWO_PAIRS);
        cluster.run("busy", "8Gi", 0, "a/3");
        assertThat(place("4Gi", 2)).containsExactly(1, 3);
    }

    @Test
    void aPairDoesNotBreakUpAGroupOfThree() {
        connect("X NV NV SYS SYS", "NV X NV SYS SYS", "NV NV X SYS SYS", "SYS SYS SYS X NV", "SYS SYS SYS NV X");
        assertThat(place("whole", 2)).containsExactly(3, 4);
        assertThat(place("whole", 3)).containsExactly(0, 1, 2);
    }

    @Test
    void aBetterLinkIsNotWorthExceedingTheQuota() {
        cluster.nodes.put("a", List.of(gpu(0, 16, "X SYS NV"), gpu(1, 16, "SYS X SYS"), gpu(2, 80, "NV SYS X")));
        cluster.quota = OptionalLong.of(32 * 1024);
        assertThat(place("50%", 2)).containsExactly(0, 1);
    }

    @Test
    void unknownNamesAndShortRowsCountAsTheWorstLink() {
        connect("X C2C", "C2C X PHB", "? PHB");
        assertThat(place("whole", 2)).containsExactly(1, 2);
    }

    @ParameterizedTest
    @ValueSource(ints = {16, 64})
    void aLargeNodeGivesEightGpusOfOneGroup(int gpus) {
        connect(IntStream.range(0, gpus)
                .mapToObj(i -> IntStream.range(0, gpus)
                        .mapToObj(j -> i == j ? "X" : i % 2 == j % 2 ? "NV" : "SYS")
                        .collect(Collectors.joining(" ")))
                .toArray(String[]::new));
        assertThat(place("whole", 8)).containsExactly(0, 2, 4, 6, 8, 10, 12, 14);
    }

    private void connect(String... rows) {
        cluster.nodes.put(
                "a",
                IntStream.range(0, rows.length)
                        .mapToObj(i -> gpu(i, 16, rows[i]))
                        .toList());
    }

    private static Gpu gpu(int index, int gib, String links) {
        return new Gpu(index, "a/" + index, "A100", gib * 1024L, 0, "", false, Optional.empty(), GpuLink.parse(links));
    }

    private List<Integer> place(String vram, int gpus) {
        Cluster.Job job = cluster.add("job-" + cluster.jobs.size(), vram, 0).gpus(gpus);
        assertThat(cluster.step()).containsExactly(job.name);
        return job.place.gpus().stream()
                .map(gpu -> Integer.valueOf(gpu.uuid().substring(2)))
                .toList();
    }
}
