package dev.berth.operator.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.filter.PodTerm;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.queue.WaitReason;
import dev.berth.request.GpuModels;
import dev.berth.request.Vram;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GangSchedulingTest {
    private static final String BLOCK = "cloud.google.com/gce-topology-block";
    private static final String SUBBLOCK = "cloud.google.com/gce-topology-subblock";

    private final Cluster cluster = new Cluster();

    @Test
    void ofTwoGangsThatDoNotBothFitOneStartsWholeAndTheOtherHoldsNothing() {
        IntStream.range(0, 100).forEach(i -> cluster.node("n" + i, 16));
        for (int i = 0; i < 100; i++) {
            cluster.add("a" + i, "whole", 0).gang = "a";
            cluster.add("b" + i, "whole", 0).gang = "b";
        }

        assertThat(cluster.step()).hasSize(100).allMatch(name -> name.startsWith("a"));
        assertThat(reasonOf("b0")).isEqualTo(WaitReason.InsufficientVram);
    }

    @Test
    void membersThatShareAGpuAreCountedTogether() {
        cluster.node("a", 16);
        cluster.gang("g", 3, 0)
                .forEach(job -> job.requirement = new GpuRequirement(Vram.parse("6Gi"), 1, false, GpuModels.ANY));
        assertThat(cluster.step()).isEmpty();

        cluster.jobs.remove("g2");
        assertThat(cluster.step()).containsExactly("g0", "g1");
    }

    @Test
    void aGangsVictimsMaySpanNodes() {
        cluster.node("a", 16).node("b", 16).node("c", 16);
        List.of("a", "b", "c")
                .forEach(node -> cluster.run("on-" + node, "16Gi", node.equals("b") ? 1 : 0, node + "/0"));
        cluster.gang("g", 2, 5);

        assertThat(cluster.settle()).containsExactly("on-a", "on-c");
        assertThat(cluster.running()).containsExactly("on-b", "g0", "g1");
    }

    @Test
    void nobodyIsEvictedForAGangThatWouldNotFitEvenThen() {
        cluster.node("a", 16).node("b", 16);
        cluster.run("low", "16Gi", 0, "a/0");
        cluster.run("high", "16Gi", 9, "b/0");
        cluster.gang("g", 2, 5);

        assertThat(cluster.settle()).isEmpty();
    }

    @Test
    void aGangIsAVictimOnlyAsAWholeAndOnlyIfNoSinglePodWillDo() {
        cluster.node("a", 16).node("b", 16).node("c", 16);
        cluster.gang("g", 2, 0);
        cluster.add("single", "whole", 0);
        cluster.settle();

        cluster.add("first", "2Gi", 5);
        assertThat(cluster.settle()).containsExactly("single");
        cluster.add("second", "whole", 5);
        assertThat(cluster.settle()).containsExactly("g0", "g1");
    }

    @Test
    void aGangWithOneMemberThatCannotBePreemptedIsNoVictim() {
        cluster.node("a", 16).node("b", 16);
        cluster.gang("g", 2, 0).getLast().preemptible = false;
        cluster.settle();
        cluster.add("urgent", "2Gi", 5);

        assertThat(cluster.settle()).isEmpty();
    }

    @Test
    void aVictimThatALaterOneMakesNeedlessIsSpared() {
        cluster.node("a", 16).node("b", 16).node("c", 16);
        cluster.gang("old", 2, 0);
        cluster.add("single", "whole", 0);
        cluster.settle();
        cluster.gang("new", 2, 5);

        assertThat(cluster.settle()).containsExactly("old0", "old1");
    }

    @Test
    void podsBeyondTheMinimumComeLastGoFirstAndPreemptNobody() {
        cluster.node("a", 16, 16, 16, 16);
        cluster.gang("g", 4, 0).stream().skip(2).forEach(job -> job.extra = true);
        cluster.add("single", "whole", 0);
        cluster.settle();
        assertThat(cluster.running()).containsExactly("g0", "g1", "g2", "single");

        cluster.add("urgent", "whole", 5);
        assertThat(cluster.settle()).containsExactly("g2");
        cluster.add("h-extra", "whole", 9).with(job -> job.gang = "h").extra = true;
        assertThat(cluster.settle()).isEmpty();
    }

    @Test
    void aStreamOfSmallJobsDoesNotStarveAGang() {
        cluster.node("a", 16).node("b", 16).node("c", 16);
        Map<String, Integer> ends = new HashMap<>();
        for (int second = 0; second < 1200 && !cluster.running().contains("g0"); second += 5) {
            int now = second;
            cluster.now = Instant.ofEpochSecond(second);
            ends.forEach((name, end) -> cluster.jobs.computeIfPresent(name, (_, job) -> end <= now ? null : job));
            if (second == 20) {
                cluster.gang("g", 3, 0);
            }
            cluster.add("small" + second, "whole", 0);
            cluster.step().forEach(name -> ends.put(name, now + 100));
        }

        assertThat(cluster.running()).containsExactly("g0", "g1", "g2");
    }

    @Test
    void aGangOfSmallPodsReservesOnlyTheGpusThatItNeeds() {
        cluster.node("a", 16, 16, 16, 16);
        IntStream.range(0, 4).forEach(gpu -> cluster.run("old" + gpu, "13Gi", 0, "a/" + gpu));
        cluster.gang("g", 4, 0)
                .forEach(job -> job.requirement = new GpuRequirement(Vram.parse("4Gi"), 1, false, GpuModels.ANY));
        cluster.now = cluster.now.plus(Cluster.BACKFILL_WINDOW).plusSeconds(1);
        cluster.step();
        IntStream.range(0, 4).forEach(i -> cluster.add("small" + i, "3Gi", 0));

        assertThat(cluster.step()).hasSize(3);
    }

    @Test
    void aGangThatCouldNeverStartReservesNothing() {
        cluster.node("a", 16, 16).node("b", 16);
        List.of("a", "b").forEach(node -> cluster.labels.put(node, Map.of("host", node)));
        cluster.gang("g", 3, 0)
                .forEach(job ->
                        job.antiAffinity = List.of(new PodTerm(Selector.ALL, Set.of("ns"), Selector.NONE, "host")));
        cluster.now = cluster.now.plus(Cluster.BACKFILL_WINDOW).plusSeconds(1);
        cluster.step();
        cluster.add("small", "whole", 0);

        assertThat(cluster.step()).containsExactly("small");
    }

    @ParameterizedTest
    @CsvSource({"2, d", "3, b c", "4, a b c", "6, a b c d"})
    void aGangTakesTheSmallestDomainThatFits(int size, String nodes) {
        cluster.node("a", 16).node("b", 16).node("c", 16, 16, 16).node("d", 16, 16);
        cluster.labels.putAll(Map.of(
                "a", Map.of(BLOCK, "1", SUBBLOCK, "1a"),
                "b", Map.of(BLOCK, "1", SUBBLOCK, "1b"),
                "c", Map.of(BLOCK, "1", SUBBLOCK, "1b"),
                "d", Map.of(BLOCK, "2", SUBBLOCK, "2a")));
        cluster.run("busy", "16Gi", 0, "c/0");
        cluster.jobs.get("busy").preemptible = false;
        // Node c has two GPUs free too, but its CPU is taken.
        cluster.jobs.get("busy").milliCpu = size == 2 ? Cluster.MILLI_CPU - 1000 : 0;
        List<Cluster.Job> gang = cluster.gang("g", size, 0);
        gang.forEach(job -> job.milliCpu = 1000);
        cluster.step();

        assertThat(gang.stream().map(job -> job.place.node()).distinct().sorted())
                .containsExactly(nodes.split(" "));
    }

    @Test
    void aRequiredTopologyIsKeptEvenIfThatMeansWaitingOrPreempting() {
        cluster.node("a", 16).node("b", 16).node("c", 16).node("unlabelled", 16, 16);
        cluster.labels.putAll(Map.of("a", Map.of("rack", "1"), "b", Map.of("rack", "2"), "c", Map.of("rack", "2")));
        cluster.run("low", "16Gi", 0, "c/0");
        cluster.gang("waits", 2, 0).forEach(job -> job.topology = "rack");
        assertThat(cluster.step()).isEmpty();

        cluster.gang("urgent", 2, 5).forEach(job -> job.topology = "rack");
        assertThat(cluster.settle()).containsExactly("low");
        assertThat(cluster.on("a")).noneMatch(job -> job.gang != null);
    }

    private WaitReason reasonOf(String job) {
        return ((Verdict.Parked) cluster.plan().get(job)).why().reason();
    }
}
