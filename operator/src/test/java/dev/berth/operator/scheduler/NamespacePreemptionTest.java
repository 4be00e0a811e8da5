package dev.berth.operator.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.request.NamespaceKey;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.aggregator.ArgumentsAccessor;
import org.junit.jupiter.params.provider.CsvSource;

/** Who may preempt whom, and what each namespace is told of the others. */
class NamespacePreemptionTest {
    private static final String SECRET = "secret";

    private final Cluster cluster = new Cluster().node("a", 16);

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
            # case, the claimant's namespace, priority, class and permission, the victim's priority, class and adoption, result
            priority inside a namespace,             ns,    1,   0,   false, 0,   0,   false, true
            priority across namespaces,              other, 999, 0,   false, 0,   0,   false, false
            a negative priority across namespaces,   other, 0,   0,   false, -5,  0,   false, false
            with permission,                         other, 1,   0,   true,  0,   0,   false, true
            permission and the same priority,        other, 1,   0,   true,  1,   0,   false, false
            a higher class,                          other, 100, 100, false, 0,   0,   false, true
            no class against a negative class,       other, 0,   0,   false, -10, -10, false, true
            the same class and a typed priority,     other, 999, 100, false, 100, 100, false, false
            a low class and a typed priority,        other, 999, 1,   false, 500, 0,   false, false
            a high class and a low typed priority,   other, 0,   100, false, 0,   0,   false, false
            priority against an adopted pod,         ns,    999, 0,   false, 0,   0,   true,  false
            permission against an adopted pod,       other, 999, 0,   true,  0,   0,   true,  false
            a higher class against an adopted pod,   other, 100, 100, false, 10,  10,  true,  true
            """)
    void aWorkloadPreemptsOnlyWhomItOutranks(ArgumentsAccessor row) {
        cluster.run("victim", "10Gi", row.getInteger(5), "a/0").with(job -> {
            job.classPriority = row.getInteger(6);
            job.adopted = row.getBoolean(7);
        });
        cluster.add("claimant", "10Gi", row.getInteger(2)).with(job -> {
            job.namespace = row.getString(1);
            job.classPriority = row.getInteger(3);
            job.preemptsOtherNamespaces = row.getBoolean(4);
        });

        assertThat(cluster.plan().get("claimant"))
                .isInstanceOf(row.getBoolean(8) ? Verdict.MakeRoom.class : Verdict.Parked.class);
    }

    @Test
    void itsOwnNamespacesPodIsChosenAlthoughAnothersIsCheaper() {
        inSecret(cluster.run("cheap", "8Gi", 0, "a/0"));
        cluster.run("own", "8Gi", 4, "a/0");
        cluster.add("claimant", "8Gi", 5);

        assertThat(((Verdict.MakeRoom) cluster.plan().get("claimant")).victims())
                .containsExactly("own");
    }

    @Test
    void aWaiterLearnsWhichPermissionItLacks() {
        inSecret(cluster.run("service", "10Gi", 0, "a/0"));
        cluster.add("higher", "10Gi", 5);
        cluster.add("equal", "10Gi", 0);
        String permission = NamespaceKey.PREEMPTS_OTHER_NAMESPACES.annotation();

        assertThat(waitOf("higher").reason()).isEqualTo(WaitReason.InsufficientVram);
        assertThat(waitOf("higher").message()).contains(permission).doesNotContain(SECRET, "service");
        assertThat(waitOf("equal").message()).doesNotContain(permission);
    }

    @ParameterizedTest
    @CsvSource({"false, nominee", "true, newcomer"})
    void clearedMemoryGoesToAnotherNamespaceOnlyWithPermission(boolean permitted, String winner) {
        cluster.run("victim", "10Gi", 0, "a/0");
        cluster.add("nominee", "10Gi", 5);
        cluster.plan();
        inSecret(cluster.add("newcomer", "10Gi", 999)).preemptsOtherNamespaces = permitted;
        cluster.jobs.remove("victim");

        assertThat(cluster.step()).containsExactly(winner);
    }

    @Test
    void anotherNamespacesReservationDoesNotTakeClearedMemory() {
        cluster.run("victim", "10Gi", 0, "a/0");
        cluster.add("nominee", "10Gi", 5);
        cluster.plan();
        inSecret(cluster.add("newcomer", "10Gi", 999));
        cluster.now = cluster.now.plus(Cluster.BACKFILL_WINDOW);
        cluster.plan();
        cluster.jobs.remove("victim");

        assertThat(cluster.step()).containsExactly("nominee");
    }

    @Test
    void memoryThatANomineeGivesUpGoesAtOnceToAWorkloadThatHadToRespectIt() {
        cluster.node("b", 10);
        cluster.run("victim", "4Gi", 0, "a/0");
        cluster.run("own", "4Gi", 9, "a/0");
        cluster.run("elsewhere", "10Gi", 9, "b/0");
        cluster.add("nominee", "10Gi", 5);
        cluster.plan();
        inSecret(cluster.add("newcomer", "11Gi", 999));
        cluster.jobs.get("victim").state = Allocation.State.LEAVING;
        cluster.jobs.remove("elsewhere");

        Map<String, Verdict> plan = cluster.plan();

        assertThat(plan.get("nominee")).isInstanceOf(Verdict.Place.class);
        assertThat(plan.get("newcomer")).isInstanceOf(Verdict.MakeRoom.class);
    }

    @Test
    void aReservationKeepsOutLowerPrioritiesThatItsOwnerCouldNotPreempt() {
        cluster.run("running", "10Gi", 9, "a/0");
        inSecret(cluster.add("large", "14Gi", 5));
        cluster.now = cluster.now.plus(Cluster.BACKFILL_WINDOW);
        cluster.plan();
        cluster.add("stranger", "3Gi", 0);
        inSecret(cluster.add("sibling", "3Gi", 0));

        assertThat(cluster.step()).containsExactly("sibling");
        assertThat(waitOf("stranger").reason()).isEqualTo(WaitReason.ReservedForOlder);
        assertThat(waitOf("stranger").message()).doesNotContain(SECRET, "large");
    }

    @Test
    void inRandomClustersNobodyPreemptsWithoutPermissionOrHearsOfAnotherNamespace() {
        Set<WaitReason> reasons = new HashSet<>();
        int acrossNamespaces = 0;
        for (int seed = 0; seed < 40; seed++) {
            Random random = new Random(seed);
            Cluster mixed = new Cluster().node("a", 16, 16).node("b", 24);
            mixed.disruptionsAllowed.put("budget", 0);
            for (int tick = 0; tick < 50; tick++) {
                moveOn(mixed, random, tick);
                for (Map.Entry<String, Verdict> entry : mixed.plan().entrySet()) {
                    Cluster.Job job = mixed.jobs.get(entry.getKey());
                    if (entry.getValue() instanceof Verdict.Place place) {
                        job.place = place;
                        continue;
                    }
                    WaitStatus wait = mixed.scheduler.whyWaiting(job.name).orElseThrow();
                    reasons.add(wait.reason());
                    assertThat(wait.message().replace(job.namespace, "")).doesNotContain("team-");
                    if (entry.getValue() instanceof Verdict.MakeRoom room) {
                        acrossNamespaces += evict(mixed, job, room.victims());
                    }
                }
            }
        }
        assertThat(acrossNamespaces).isPositive();
        assertThat(reasons)
                .contains(
                        WaitReason.Preempting,
                        WaitReason.ReservedForOlder,
                        WaitReason.DisruptionBudget,
                        WaitReason.InsufficientVram);
    }

    private static void moveOn(Cluster cluster, Random random, int tick) {
        cluster.now = cluster.now.plusSeconds(random.nextInt(10));
        cluster.jobs.values().removeIf(job -> job.place != null && random.nextInt(job.state == null ? 10 : 2) == 0);
        String namespace = "team-" + random.nextInt(3);
        Cluster.Job job = cluster.add(namespace + "-" + tick, (1 + random.nextInt(14)) + "Gi", random.nextInt(4));
        job.namespace = namespace;
        job.preemptsOtherNamespaces = namespace.equals("team-0");
        job.budgets = random.nextInt(8) == 0 ? List.of("budget") : List.of();
    }

    /** Returns how many of the victims are in other namespaces. */
    private static int evict(Cluster cluster, Cluster.Job claimant, List<String> names) {
        List<Cluster.Job> victims = names.stream().map(cluster.jobs::get).toList();
        victims.forEach(victim -> victim.state = Allocation.State.LEAVING);
        int others = (int) victims.stream()
                .filter(victim -> !victim.namespace.equals(claimant.namespace))
                .count();
        assertThat(victims).allMatch(victim -> victim.priority < claimant.priority);
        assertThat(others == 0 || claimant.preemptsOtherNamespaces).isTrue();
        return others;
    }

    private static Cluster.Job inSecret(Cluster.Job job) {
        return job.with(each -> each.namespace = SECRET);
    }

    private WaitStatus waitOf(String name) {
        return ((Verdict.Parked) cluster.plan().get(name)).why();
    }
}
