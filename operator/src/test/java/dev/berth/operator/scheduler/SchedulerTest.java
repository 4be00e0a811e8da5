package dev.berth.operator.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuShare;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.request.GpuModels;
import dev.berth.request.Vram;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SchedulerTest {
    private final Cluster cluster = new Cluster();

    @Test
    void servesTenThousandWaitersByPriorityThenAge() {
        cluster.node("a", 500, 500).node("b", 500, 500);
        cluster.maxPods = 250;
        Random random = new Random(1);
        IntStream.range(0, 10_000).forEach(i -> cluster.add("job-" + i, "2Gi", -random.nextInt(50)));
        List<String> expected = cluster.jobs.values().stream()
                .sorted(Comparator.comparingInt(job -> -job.priority))
                .map(job -> job.name)
                .toList();

        List<String> served = new ArrayList<>();
        for (int round = 0; round < 10; round++) {
            List<String> started = cluster.step();
            served.addAll(started);
            started.forEach(cluster.jobs::remove);
        }

        assertThat(served).isEqualTo(expected);
    }

    @Test
    void aNodeTakesNoMoreGrantsThanItsGpuNodeCanList() {
        cluster.node("a", 500, 500, 500).maxPods = 256;
        IntStream.rangeClosed(0, 512).forEach(i -> cluster.add("job-" + i, "1Gi", 0));

        assertThat(cluster.step()).hasSize(512);
        assertThat(waitOf("job-512").message()).contains("limit of 512 grants");
    }

    @Test
    void packsTheTightestGpuAndKeepsAnEmptyOneWhole() {
        cluster.node("a", 16, 16).run("there", "10Gi", 0, "a/1");
        cluster.add("small", "4Gi", 0);
        cluster.add("whole", "whole", 0);
        cluster.add("late", "3Gi", 0);

        assertThat(cluster.step()).containsExactly("small", "whole");
        assertThat(cluster.jobs.get("small").place.gpus()).containsExactly(new GpuShare("a/1", 4096));
        assertThat(cluster.jobs.get("whole").place.gpus()).containsExactly(new GpuShare("a/0", 16384));
    }

    @ParameterizedTest
    @CsvSource({"BEST_FIT,a/0", "SPREAD,a/2", "FRAGMENTATION_AWARE,a/1"})
    void eachPlacementChoosesItsOwnGpu(PlacementPolicy placement, String gpu) {
        cluster.node("a", 16, 16, 16).node("b", 16, 16).placement = placement;
        IntStream.range(0, 4).forEach(i -> cluster.run("usual-" + i, "8Gi", 0, "b/" + i % 2));
        cluster.run("leaves-room-for-a-usual-one", "8Gi", 0, "a/0");
        cluster.run("leaves-more", "5Gi", 0, "a/1");
        cluster.add("small", "3Gi", 0);

        cluster.step();

        assertThat(cluster.jobs.get("small").place.gpus()).containsExactly(new GpuShare(gpu, 3072));
    }

    @Test
    void takesSeveralGpusFromOneNodeAndAPercentageOfEach() {
        cluster.node("a", 80).node("b", 16, 40).add("job", "50%", 0).gpus(2);

        assertThat(cluster.plan().get("job"))
                .isEqualTo(new Verdict.Place("b", List.of(new GpuShare("b/0", 8192), new GpuShare("b/1", 20480))));
    }

    @Test
    void aWholeGpuIsWhatADisplayServerLeaves() {
        cluster.nodes.put("a", List.of(new Gpu(0, "a/0", "T4", 15000, 200, "", false, Optional.empty(), List.of())));
        cluster.add("job", "whole", 0);

        assertThat(cluster.plan().get("job")).isEqualTo(new Verdict.Place("a", List.of(new GpuShare("a/0", 14800))));
    }

    @Test
    void aGpuInExclusiveProcessModeIsGivenWholeToOnePod() {
        cluster.nodes.put("a", List.of(new Gpu(0, "a/0", "T4", 15000, 0, "", true, Optional.empty(), List.of())));
        cluster.add("first", "1Gi", 0);
        cluster.add("second", "1Gi", 0);

        var plan = cluster.plan();
        assertThat(plan.get("first")).isEqualTo(new Verdict.Place("a", List.of(new GpuShare("a/0", 15000))));
        assertThat(plan.get("second")).isInstanceOf(Verdict.Parked.class);
    }

    @Test
    void rejectsWhatNoGpuCouldHoldUntilOneAppears() {
        cluster.node("a", 16, 16);
        cluster.add("large", "20Gi", 0);
        cluster.add("many", "1Gi", 0).gpus(3);
        cluster.add("model", "1Gi", 0)
                .with(job -> job.requirement =
                        new GpuRequirement(job.requirement.vram(), 1, false, new GpuModels(List.of("G80"))));

        assertThat(waitOf("large"))
                .isEqualTo(new WaitStatus(
                        WaitReason.NoCardFits, "Needs 20Gi on a GPU, but the largest GPU has 16Gi usable."));
        assertThat(waitOf("many").message()).contains("no node has more than 2");
        assertThat(waitOf("model").message()).contains("models are NVIDIA G16");
        assertThat(cluster.node("b", 80, 80, 80).step()).containsExactly("large", "many", "model");
    }

    @Test
    void aLargeJobRunsInTheEndWhileSmallOnesKeepArriving() {
        cluster.node("a", 80);
        Map<String, Integer> endsAt = new HashMap<>();
        int backfilled = 0;
        for (int second = 0; second < 100 && !endsAt.containsKey("large"); second++) {
            int time = second;
            cluster.now = cluster.now.plusSeconds(1);
            cluster.jobs.keySet().removeIf(name -> endsAt.getOrDefault(name, Integer.MAX_VALUE) <= time);
            if (second == 10) {
                cluster.add("large", "70Gi", 0);
            }
            cluster.add("small-" + second, "10Gi", 0);
            List<String> started = cluster.step();
            started.forEach(name -> endsAt.put(name, time + 5));
            backfilled += second > 10 ? started.size() : 0;
        }

        assertThat(endsAt.get("large")).isBetween(40, 55);
        assertThat(backfilled).isGreaterThan(25);
    }

    @Test
    void aReservedGpuStillTakesWhatCannotDelayItsWaiter() {
        cluster.node("a", 16).run("service", "10Gi", 5, "a/0");
        cluster.add("overdue", "13Gi", 5);
        cluster.now = cluster.now.plus(Cluster.BACKFILL_WINDOW);
        cluster.add("fits-beside", "2Gi", 5);
        cluster.add("would-delay", "2Gi", 5);
        cluster.add("can-be-preempted", "2Gi", 1);
        cluster.add("cannot-be-preempted", "2Gi", 1).preemptible = false;

        assertThat(cluster.step()).containsExactly("fits-beside", "can-be-preempted");
        assertThat(waitOf("would-delay").reason()).isEqualTo(WaitReason.ReservedForOlder);
    }

    @Test
    void smallJobsDoNotStarveALargeOneOfItsQuota() {
        cluster.node("a", 80).run("there", "4Gi", 0, "a/0");
        cluster.quota = OptionalLong.of(10 * 1024);
        cluster.add("never", "5Gi", 0).requirement =
                new GpuRequirement(new Vram.Size(11 * 1024), 1, false, GpuModels.ANY);
        cluster.add("large", "8Gi", 0);
        cluster.add("early", "1Gi", 0);
        assertThat(cluster.step()).containsExactly("early");

        cluster.now = cluster.now.plus(Cluster.BACKFILL_WINDOW);
        cluster.add("late", "1Gi", 0);
        assertThat(cluster.step()).isEmpty();
        cluster.jobs.remove("there");
        assertThat(cluster.step()).containsExactly("large", "late");
    }

    @Test
    void preemptsTheLowestPriorityAndOnlyWhatIsNeeded() {
        cluster.node("a", 16).node("b", 16);
        cluster.run("mid", "16Gi", 3, "a/0");
        cluster.run("tiny", "1Gi", 0, "b/0");
        cluster.run("low", "8Gi", 1, "b/0");
        cluster.run("less-low", "6Gi", 2, "b/0");
        cluster.add("new", "8Gi", 5);

        assertThat(victimsOf("new")).containsExactly("low");
    }

    @Test
    void preemptsNobodyWhereThatWouldNotMakeRoom() {
        cluster.node("a", 16);
        cluster.run("equal", "8Gi", 5, "a/0");
        cluster.run("pinned-down", "4Gi", 1, "a/0").preemptible = false;
        cluster.run("low", "4Gi", 1, "a/0");
        cluster.add("large", "5Gi", 5);
        cluster.add("polite", "4Gi", 5).mayPreempt = false;

        assertThat(cluster.plan().values()).allMatch(verdict -> verdict instanceof Verdict.Parked);
    }

    @Test
    void preemptsOnAnotherGpuForItsCpus() {
        cluster.node("a", 16, 16).run("hog", "16Gi", 1, "a/0").milliCpu = 7000;
        cluster.add("new", "4Gi", 5).milliCpu = 2000;

        assertThat(victimsOf("new")).containsExactly("hog");
    }

    @Test
    void countsABudgetOverAllVictims() {
        cluster.node("a", 16, 16).disruptionsAllowed.put("budget", 1);
        cluster.run("one", "16Gi", 1, "a/0").budgets = List.of("budget");
        cluster.run("two", "16Gi", 1, "a/1").budgets = List.of("budget");
        cluster.add("both", "16Gi", 6).gpus(2);
        cluster.add("first", "16Gi", 5);
        cluster.add("second", "16Gi", 5);

        assertThat(waitOf("both").reason()).isEqualTo(WaitReason.DisruptionBudget);
        assertThat(victimsOf("first")).hasSize(1);
        assertThat(waitOf("second").reason()).isEqualTo(WaitReason.DisruptionBudget);
    }

    @Test
    void aPodThatIsBeingDrainedHasUsedItsBudget() {
        cluster.node("a", 8, 16).disruptionsAllowed.put("budget", 1);
        cluster.run("drained", "8Gi", 1, "a/0").with(job -> job.budgets = List.of("budget")).state =
                Allocation.State.LEAVING;
        cluster.run("other", "16Gi", 1, "a/1").budgets = List.of("budget");
        cluster.add("new", "16Gi", 5);

        assertThat(waitOf("new").reason()).isEqualTo(WaitReason.DisruptionBudget);
    }

    @Test
    void keepsToTheVictimThatIsAlreadyCheckpointing() {
        cluster.node("a", 16).run("older", "8Gi", 1, "a/0").state = Allocation.State.CHECKPOINTING;
        cluster.run("younger", "8Gi", 1, "a/0");
        cluster.add("new", "8Gi", 5);

        assertThat(victimsOf("new")).containsExactly("older");
    }

    @Test
    void keepsFreedMemoryForThePreemptorUntilTheVictimHasGone() {
        cluster.node("a", 16).run("victim", "10Gi", 1, "a/0").state = Allocation.State.LEAVING;
        cluster.add("opportunist", "5Gi", 1);
        cluster.add("new", "12Gi", 5);

        assertThat(cluster.step()).isEmpty();
        assertThat(victimsOf("new")).isEmpty();
        cluster.jobs.remove("victim");
        assertThat(cluster.step()).containsExactly("new");
    }

    @Test
    void aNominationOutlastsAnOlderArrivalButYieldsToAHigherPriority() {
        cluster.node("a", 16).run("victim", "16Gi", 1, "a/0");
        cluster.add("nominee", "16Gi", 5);
        assertThat(victimsOf("nominee")).containsExactly("victim");

        cluster.add("older", "16Gi", 5).queuedAt = Instant.EPOCH;
        assertThat(victimsOf("nominee")).containsExactly("victim");
        cluster.add("urgent", "16Gi", 6);
        assertThat(victimsOf("urgent")).containsExactly("victim");
        assertThat(waitOf("nominee").reason()).isEqualTo(WaitReason.InsufficientVram);
    }

    @Test
    void aVictimIsSparedWhenMemoryComesFreeElsewhere() {
        cluster.node("a", 16).node("b", 16).run("victim", "16Gi", 1, "a/0");
        cluster.run("equal", "16Gi", 5, "b/0");
        cluster.add("new", "16Gi", 5);
        assertThat(victimsOf("new")).containsExactly("victim");

        cluster.jobs.remove("equal");
        assertThat(cluster.step()).containsExactly("new");
        assertThat(cluster.scheduler.nominees()).isEmpty();
    }

    @Test
    void aReservationBehindAServiceLapsesAndDoesNotReturn() {
        cluster.node("a", 16).run("service", "10Gi", 0, "a/0");
        cluster.add("large", "15Gi", 0);
        List<Integer> blocked = new ArrayList<>();
        for (int second = 0; second < 600; second += 5) {
            cluster.add("small", "2Gi", 0);
            if (cluster.step().isEmpty()) {
                blocked.add(second);
            }
            cluster.jobs.remove("small");
            cluster.now = cluster.now.plusSeconds(5);
        }

        assertThat(blocked).isNotEmpty().allMatch(second -> second >= 30 && second <= 60);
    }

    @Test
    void aRenewedReservationLapsesAsSoonAsAServiceComesIntoItsWay() {
        cluster.node("a", 16).run("first", "10Gi", 0, "a/0");
        cluster.add("large", "15Gi", 0);
        for (int second : new int[] {31, 62}) {
            cluster.now = Instant.EPOCH.plusSeconds(second);
            cluster.step();
        }
        cluster.now = Instant.EPOCH.plusSeconds(1000);
        cluster.jobs.remove("first");
        cluster.run("second", "10Gi", 0, "a/0").since = cluster.now;
        cluster.add("small", "2Gi", 0);
        assertThat(cluster.step()).isEmpty();

        cluster.run("service", "3Gi", 0, "a/0").since = Instant.MIN;
        assertThat(cluster.step()).containsExactly("small");
    }

    @ParameterizedTest
    @ValueSource(ints = {100, 3600})
    void aLargeJobRunsInTheEndBehindJobsThatOutlastItsFirstReservation(int length) {
        cluster.node("a", 80);
        Map<String, Integer> endsAt = new HashMap<>();
        for (int second = 0; second < 5 * length && !endsAt.containsKey("large"); second += length / 20) {
            int time = second;
            cluster.now = Instant.EPOCH.plusSeconds(time);
            cluster.jobs.keySet().removeIf(name -> endsAt.getOrDefault(name, Integer.MAX_VALUE) <= time);
            if (time == length / 2) {
                cluster.add("large", "70Gi", 0);
            }
            cluster.add("small-" + time, "10Gi", 0);
            cluster.step().forEach(name -> endsAt.put(name, time + length));
        }

        assertThat(endsAt).containsKey("large");
    }

    @Test
    void aQuotaReservationBehindAServiceLapses() {
        cluster.node("a", 80).run("service", "4Gi", 0, "a/0");
        cluster.quota = OptionalLong.of(10 * 1024);
        cluster.add("large", "8Gi", 0);
        cluster.now = cluster.now.plus(Cluster.BACKFILL_WINDOW);
        cluster.add("small", "1Gi", 0);
        assertThat(cluster.step()).isEmpty();

        cluster.now = cluster.now.plus(Cluster.BACKFILL_WINDOW).plusSeconds(1);
        assertThat(cluster.step()).containsExactly("small");
    }

    @Test
    void aLargeClusterExplainsEveryGroupAndAgainAfterAChange() {
        IntStream.range(0, WaitExplainer.NODE_VISITS_PER_STEP / 50)
                .forEach(i -> cluster.node("n" + i, 80).run("full" + i, "80Gi", 9, "n" + i + "/0"));
        IntStream.rangeClosed(1, 60).forEach(gib -> cluster.add("w" + gib, gib + "Gi", 1));
        assertThat(cluster.plan().values())
                .allMatch(verdict -> ((Verdict.Parked) verdict).why().reason() == WaitReason.InsufficientVram);

        cluster.run("other", "80Gi", 9, "n0/0");
        cluster.jobs.remove("full0");
        assertThat(waitOf("w1").message()).contains("ns/other");
    }

    private WaitStatus waitOf(String name) {
        return ((Verdict.Parked) cluster.plan().get(name)).why();
    }

    private List<String> victimsOf(String name) {
        return ((Verdict.MakeRoom) cluster.plan().get(name)).victims();
    }
}
