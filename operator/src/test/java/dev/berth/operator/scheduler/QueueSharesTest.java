package dev.berth.operator.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.placement.share.FairShares;
import dev.berth.operator.placement.share.MicroGpus;
import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.operator.placement.share.QueueConfig.Bounds;
import dev.berth.operator.queue.WaitReason;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QueueSharesTest {
    private final Cluster cluster = new Cluster();

    /** These cases come from KAI's tests. Berth's shares are not rounded, so only whole jobs round them. */
    @ParameterizedTest
    @CsvSource({
        "8, 1, 3, , 6, 3 5, 3.0 5.0",
        "12, 1, 1, 5, 6, 5 6, 5.0 6.0",
        "11, 1, 4, , 10, 3 8, 3.4 7.6",
        "11, 1, 1, , 6, 6 5, 5.5 5.5"
    })
    void whatTheGuaranteesLeaveIsDividedByWeight(
            int gpus, int weightA, int weightB, Double limitA, int demand, String heldGpus, String fairGpus) {
        gpus(gpus);
        cluster.queues =
                List.of(queue("a", null, bounds(2.0, limitA), weightA), queue("b", null, bounds(2.0, null), weightB));
        submit("a", demand);
        submit("b", demand);

        assertThat(cluster.settle()).isEmpty();
        int heldA = held("a").getFirst();
        int heldB = held("b").getFirst();
        assertThat(heldA + " " + heldB).isEqualTo(heldGpus);
        Map<String, Double> shares = FairShares.of(
                cluster.scheduler.snapshot().shares(),
                Map.of("a", MicroGpus.of(demand - heldA), "b", MicroGpus.of(demand - heldB)),
                MicroGpus.of(gpus));
        assertThat(Stream.of("a", "b").map(shares::get).map(MicroGpus::toGpus).map(String::valueOf))
                .containsExactly(fairGpus.split(" "));
    }

    /** These cases come from Kueue's tests. Three queues have a guarantee of 3 each. */
    @ParameterizedTest
    @CsvSource({"1, c, 1, 1", "1, a, 1, 1", "0, a, 2, 0"})
    void aBorrowerLosesOnlyWhatMakesTheSharesMoreEven(int heldC, String claimant, int size, int victims) {
        gpus(9);
        cluster.queues = Stream.of("a", "b", "c").map(name -> queue(name, 3.0)).toList();
        submit("a", 3);
        submit("b", 5);
        submit("c", heldC);
        cluster.settle();
        submit(claimant, 1).getFirst().gpus(size);

        assertThat(cluster.settle()).hasSize(victims).allMatch(name -> name.startsWith("b"));
    }

    @Test
    void idleGpusAreLentAndOnlyAsManyAsAreNeededAreTakenBackFromTheNewestBorrowers() {
        gpus(4);
        cluster.queues = List.of(queue("owner", 4.0), queue("sweep", null));
        submit("sweep", 28);
        cluster.settle();
        assertThat(held("sweep")).containsExactly(4);

        submit("owner", 2);
        assertThat(cluster.settle()).containsExactly("sweep-2", "sweep-3");
    }

    @Test
    void aPriorityCountsBetweenTheNamespacesOfAQueueAndNotBetweenQueues() {
        gpus(2);
        cluster.queues = List.of(queue("a", 1.0), queue("b", 1.0));
        submit("a", 1);
        submit("b", 1);
        cluster.settle();
        cluster.add("urgent", "whole", 9)
                .with(job -> job.classPriority = 9)
                .with(job -> job.namespace = "a-dev")
                .queue = "a";
        cluster.add("second", "whole", 8).with(job -> job.classPriority = 8).queue = "a";

        assertThat(cluster.settle()).containsExactly("a-0");
    }

    @Test
    void aLimitHoldsBesideFreeGpusAndAHigherPriorityStillGetsIn() {
        gpus(4);
        cluster.queues = List.of(queue("a", null, bounds(null, 1.5), 1));
        submit("a", 2);
        cluster.add("half", "50%", 0).queue = "a";
        cluster.settle();
        assertThat(cluster.running()).containsExactly("a-0", "half");
        assertThat(reasonOf("a-1")).isEqualTo(WaitReason.QueueLimitReached);

        cluster.add("urgent", "whole", 5).queue = "a";
        assertThat(cluster.settle()).containsExactly("a-0");
        assertThat(cluster.running()).containsExactly("half", "urgent");
    }

    @Test
    void smallJobsDoNotStarveALargeOneUnderALimit() {
        gpus(8);
        cluster.queues = List.of(queue("a", null, bounds(null, 2.0), 1));
        submit("a", 2);
        cluster.settle();
        cluster.add("large", "whole", 0).gpus(2).queue = "a";
        cluster.add("small", "whole", 0).queue = "a";
        cluster.now = cluster.now.plus(Cluster.BACKFILL_WINDOW).plusSeconds(1);
        cluster.settle();

        cluster.jobs.remove("a-0");
        assertThat(cluster.step()).isEmpty();
        cluster.jobs.remove("a-1");
        assertThat(cluster.step()).containsExactly("large");
    }

    @Test
    void aGangPastItsLimitStartsNoPod() {
        gpus(4);
        cluster.queues = List.of(queue("a", null, bounds(null, 2.0), 1));
        cluster.gang("g", 3, 0).forEach(job -> job.queue = "a");

        assertThat(cluster.step()).isEmpty();
        assertThat(reasonOf("g0")).isEqualTo(WaitReason.QueueLimitReached);
    }

    @Test
    void workThatCannotBePreemptedMustFitInAStatedGuaranteeAndIsNeverReclaimed() {
        gpus(4);
        cluster.queues = List.of(queue("stated", 1.0), queue("unstated", null), queue("owner", 3.0));
        Stream.concat(submit("stated", 2).stream(), submit("unstated", 2).stream())
                .forEach(job -> job.preemptible = false);
        cluster.settle();
        assertThat(held("stated", "unstated")).containsExactly(1, 2);

        submit("owner", 3);
        assertThat(cluster.settle()).isEmpty();
    }

    @Test
    void aBorrowerRunsForItsInheritedMinimumRuntime() {
        gpus(1);
        cluster.queues = List.of(
                queue("owner", 1.0),
                new QueueConfig("lab", Optional.empty(), Bounds.NONE, 1, Map.of(), Optional.of(Duration.ofMinutes(5))),
                queue("sweep", "lab", Bounds.NONE, 1));
        submit("sweep", 1);
        cluster.settle();
        submit("owner", 1);
        cluster.now = Instant.ofEpochSecond(299);
        assertThat(cluster.settle()).isEmpty();
        assertThat(cluster.scheduler.nextDue()).contains(Instant.ofEpochSecond(300));

        cluster.now = Instant.ofEpochSecond(300);
        assertThat(cluster.settle()).containsExactly("sweep-0");
    }

    @Test
    void siblingsShareTheirParentsPartAndLendToEachOtherFirst() {
        gpus(8);
        cluster.queues = List.of(
                queue("research", null),
                queue("vision", "research", bounds(2.0, null), 1),
                queue("speech", "research", bounds(4.0, null), 1),
                queue("prod", 2.0));
        submit("prod", 8);
        cluster.settle();
        submit("vision", 8);
        cluster.settle();
        assertThat(held("vision", "prod")).containsExactly(6, 2);

        submit("speech", 8);
        cluster.settle();
        assertThat(held("vision", "speech", "prod")).containsExactly(2, 4, 2);
    }

    @Test
    void aModelsGuaranteeAndLimitApplyToThatModelAlone() {
        cluster.node("small", 16, 16).node("large", 80, 80);
        cluster.queues = List.of(
                queue("other", 4.0),
                new QueueConfig(
                        "a", Optional.empty(), Bounds.NONE, 1, Map.of("G80", bounds(1.0, 1.0)), Optional.empty()));
        submit("other", 4);
        cluster.settle();
        submit("a", 3);
        assertThat(cluster.settle()).hasSize(1);
        assertThat(cluster.on("large")).extracting(job -> job.queue).containsExactlyInAnyOrder("a", "other");

        cluster.jobs.values().removeIf(job -> job.queue.equals("other"));
        cluster.settle();
        assertThat(cluster.on("large")).hasSize(1);
        assertThat(cluster.on("small")).hasSize(2);
    }

    @Test
    void recentUseCountsAgainstATeamButEvictsNobody() {
        gpus(1);
        cluster.queues = List.of(queue("sweep", null), queue("other", null));
        cluster.now = Instant.ofEpochSecond(1);
        submit("sweep", 28);
        cluster.settle();
        submit("other", 1);
        cluster.now = cluster.now.plus(Duration.ofDays(3));
        assertThat(cluster.settle()).isEmpty();

        cluster.jobs.remove("sweep-0");
        assertThat(cluster.step()).containsExactly("other-0");
    }

    @Test
    void podsBeyondAGangsMinimumReclaimOnlyWithinTheGuarantee() {
        gpus(8);
        cluster.queues = List.of(queue("owner", 3.0), queue("sweep", null));
        submit("sweep", 8);
        cluster.settle();
        List<Cluster.Job> gang = cluster.gang("g", 5, 0);
        gang.forEach(job -> job.queue = "owner");
        gang.stream().skip(2).forEach(job -> job.extra = true);
        cluster.settle();

        assertThat(held("owner")).containsExactly(3);
    }

    @Test
    void aPodThatJoinedLateDoesNotShieldItsGang() {
        gpus(3);
        cluster.queues = List.of(
                queue("owner", 3.0),
                new QueueConfig("lab", Optional.empty(), Bounds.NONE, 1, Map.of(), Optional.of(Duration.ofMinutes(5))));
        cluster.gang("g", 2, 0).forEach(job -> job.queue = "lab");
        cluster.settle();
        cluster.now = Instant.ofEpochSecond(400);
        cluster.add("late", "whole", 0).with(job -> job.gang = "g").with(job -> job.queue = "lab").extra = true;
        cluster.settle();
        submit("owner", 1);

        assertThat(cluster.settle()).contains("g0", "g1");
    }

    @Test
    void theReservationsOfTwoQueuesDoNotKeepEachOtherOut() {
        gpus(2);
        cluster.queues = List.of(queue("a", 2.0), queue("b", null), queue("c", null));
        cluster.run("busy", "16Gi", 0, "n/0", "n/1").with(job -> job.preemptible = false).queue = "c";
        cluster.add("older", "whole", 0).gpus(2).queue = "b";
        cluster.now = cluster.now.plus(Cluster.BACKFILL_WINDOW).plusSeconds(1);
        cluster.step();
        cluster.add("younger", "whole", 0).gpus(2).queue = "a";
        cluster.now = cluster.now.plus(Cluster.BACKFILL_WINDOW).minusMillis(2);
        cluster.jobs.get("younger").queuedAt = Instant.ofEpochSecond(1);
        cluster.step();
        // Both have reserved the GPUs, and now neither is within a guarantee.
        cluster.queues = List.of(queue("a", null), queue("b", null), queue("c", null));
        cluster.jobs.remove("busy");

        assertThat(cluster.step()).containsExactly("older");
    }

    @Test
    void aQueueWithNoWeightBorrowsOnlyWhatNobodyWants() {
        gpus(2);
        cluster.queues =
                List.of(queue("idle", null, Bounds.NONE, 0), queue("also", null, Bounds.NONE, 0), queue("a", null));
        submit("idle", 2);
        cluster.settle();
        submit("also", 1);
        assertThat(cluster.settle()).isEmpty();

        submit("a", 2);
        cluster.settle();
        assertThat(held("a")).containsExactly(2);
    }

    /** Among its cases are trees, gangs with pods beyond their minimum, and victims that are spared after the first choice. */
    @Property(tries = 60, shrinking = ShrinkingMode.OFF, seed = "14")
    void withFixedDemandEvictionsStopAndNoLimitIsPassed(@ForAll long seed) {
        Random random = new Random(seed);
        Cluster cluster = new Cluster()
                .node("a", 16, 16, 16, 16)
                .node("b", 16, 16, 16, 16)
                .node("c", 16, 16);
        List<QueueConfig> leaves = IntStream.range(0, 4)
                .mapToObj(i -> queue(
                        "q" + i,
                        i < 2 ? "parent" : null,
                        bounds((double) random.nextInt(3), i == 0 ? 4.0 : null),
                        random.nextInt(4)))
                .toList();
        cluster.queues =
                Stream.concat(leaves.stream(), Stream.of(queue("parent", null))).toList();
        for (int i = 0; i < 20; i++) {
            int priority = random.nextInt(3);
            List<Cluster.Job> jobs = random.nextInt(4) == 0
                    ? cluster.gang("g" + i + "-", 2 + random.nextInt(3), priority)
                    : List.of(
                            cluster.add("j" + i, List.of("whole", "50%", "25%").get(random.nextInt(3)), priority)
                                    .gpus(1 + random.nextInt(3)));
            String queue = "q" + random.nextInt(4);
            jobs.forEach(job -> job.queue = queue);
            jobs.getLast().extra = jobs.size() > 2 && random.nextBoolean();
            cluster.now = cluster.now.plusSeconds(random.nextInt(20_000));
            cluster.settle();
            assertThat(cluster.scheduler.snapshot().shares().leaf("q0").total().now())
                    .isLessThanOrEqualTo(4 * MicroGpus.GPU);
        }
        // Recent use and reservations can put an eviction off until they end. A loop would evict in every round or two.
        List<Integer> evictions = new ArrayList<>();
        for (int round = 0; round < 20; round++) {
            cluster.now = cluster.now.plus(Duration.ofDays(3));
            cluster.scheduler.unparkAll();
            evictions.add(cluster.settle().size());
        }
        assertThat(evictions).filteredOn(count -> count > 0).hasSizeLessThanOrEqualTo(5);
    }

    private void gpus(int count) {
        cluster.node("n", IntStream.generate(() -> 16).limit(count).toArray());
    }

    /** Each job takes a whole GPU. */
    private List<Cluster.Job> submit(String queue, int count) {
        List<Cluster.Job> added = new ArrayList<>();
        for (int i = 0; added.size() < count; i++) {
            if (!cluster.jobs.containsKey(queue + "-" + i)) {
                added.add(cluster.add(queue + "-" + i, "whole", 0)
                        .with(job -> job.namespace = queue)
                        .with(job -> job.queue = queue));
            }
        }
        return added;
    }

    private List<Integer> held(String... queues) {
        return Stream.of(queues)
                .map(queue -> (int) cluster.jobs.values().stream()
                        .filter(job -> job.place != null && job.queue.equals(queue))
                        .count())
                .toList();
    }

    private WaitReason reasonOf(String job) {
        return ((Verdict.Parked) cluster.plan().get(job)).why().reason();
    }

    private static QueueConfig queue(String name, Double guarantee) {
        return QueueConfig.of(name, bounds(guarantee, null));
    }

    private static QueueConfig queue(String name, String parent, Bounds bounds, double weight) {
        return new QueueConfig(name, Optional.ofNullable(parent), bounds, weight, Map.of(), Optional.empty());
    }

    private static Bounds bounds(Double guarantee, Double limit) {
        return new Bounds(
                Optional.ofNullable(guarantee).map(MicroGpus::of),
                Optional.ofNullable(limit).map(MicroGpus::of));
    }
}
