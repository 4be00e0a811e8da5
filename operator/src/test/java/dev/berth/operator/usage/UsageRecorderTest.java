package dev.berth.operator.usage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.berth.api.GpuCordons;
import dev.berth.api.GpuNodeHistory;
import dev.berth.api.MlPhase;
import dev.berth.api.NodeEnergy;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.usage.EnergyTotals;
import dev.berth.usage.UsageAmounts;
import dev.berth.usage.UsageKey;
import dev.berth.usage.UsageTable;
import dev.berth.usage.VramPeak;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class UsageRecorderTest {
    private static final LocalDate DAY = LocalDate.parse("2027-03-10");
    private static final UsageKey UNALLOCATED = new UsageKey("", "", "T4", "");
    private static final GpuCordons CORDON = new GpuCordons(List.of(new IntOrString(0)), List.of("GPU-0"));

    private final FakeUsageStore store = new FakeUsageStore();
    private final List<MeteredNode> nodes = new ArrayList<>();
    private Instant now = Instant.parse("2027-03-10T12:00:00Z");
    private UsageRecorder recorder = load();

    @Test
    void theRowsHoldWhatEachPodUsedAndAddUpToTheGpu() {
        MeteredNode node = add("n");
        MeteredNode.Pod pod = node.start("red", "a", 4096);
        pass(100);
        pod.phase = MlPhase.Idle;
        pod.usedMiB = 1024;
        pass(60);
        pod.granted = false;
        pass(40);
        recorder.flush(now);

        assertThat(store.all().rows()).containsOnlyKeys(key("red", "Pod/a"), UNALLOCATED);
        assertRow(
                key("red", "Pod/a"),
                new UsageAmounts(40, 15, 4096 * 160, 2048 * 100 + 1024 * 60, 8000, 8e-4)
                        .withVram(new VramPeak(4096, 0, 0)));
        assertRow(UNALLOCATED, new UsageAmounts(160, 0, 0, 0, 2000, 2e-4));
    }

    @ParameterizedTest
    @CsvSource({"1, 2", "50, 22"})
    void aSteadyClusterCostsFewWrites(int nodeCount, int mostPerMinute) {
        for (int i = 0; i < nodeCount; i++) {
            add("n" + i).start("red", "pod-" + i, 4096);
        }
        for (int second = 0; second < 100; second++) {
            pass(1);
        }
        int before = store.writes;
        for (int second = 0; second < 1800; second++) {
            pass(1);
        }

        assertThat(store.writes - before).isBetween(30, 30 * mostPerMinute);
    }

    @Test
    void aNodeThatReturnsIsNotChargedForTheTimeThatItWasAway() {
        MeteredNode node = add("n");
        node.start("red", "a", 4096);
        pass(100);
        remove(node);
        recorder.flush(now);

        now = now.plusSeconds(30 * 24 * 3600);
        node.incarnation++;
        node.forgetCounters();
        nodes.add(node);
        restart();
        pass(20);
        recorder.flush(now);

        assertThat(store.all().total().gpuSeconds()).isCloseTo(120, within(0.01));
        assertThat(row(key("red", "Pod/a")).joules()).isEqualTo(50 * 120);
        assertThat(lifetimeJoules()).isEqualTo(60 * 120);
    }

    @Test
    void whatTheReleasedAgentHadCountedIsCarriedOverOnce() {
        MeteredNode node = new MeteredNode("n");
        node.start("red", "a", 4096);
        node.run(1000);
        nodes.add(node);
        restart();
        pass(10);
        restart();
        pass(10);
        recorder.flush(now);

        assertRow(key("red", UsageKey.EARLIER), new UsageAmounts(0, 0, 0, 0, 50_000, 5e-3));
        assertThat(row(key("red", "Pod/a")).joules()).isEqualTo(1000);
        assertThat(lifetimeJoules()).isEqualTo(60 * 1020);
    }

    @Test
    void anOutageOfTheOperatorIsSharedOutOverItsDays() {
        MeteredNode node = add("n");
        node.start("red", "stays", 4096);
        MeteredNode.Pod ends = node.start("red", "ends", 8192);
        pass(10);
        recorder.flush(now);
        node.run(3600);
        ends.granted = false;
        node.run(47 * 3600);
        now = now.plusSeconds(48 * 3600);
        restart();
        recorder.flush(now);

        assertThat(store.days.values())
                .extracting(day -> UsageTable.parse(day.spec().rows()).total().gpuSeconds())
                .usingElementComparator((one, other) -> Math.abs(one - other) < 0.01 ? 0 : 1)
                .containsExactly(12 * 3600.0, 24 * 3600.0, 12 * 3600.0 + 10);
        assertThat(row(key("red", "Pod/ends")).gpuSeconds()).isCloseTo(3610 / 2.0, within(0.01));
        assertThat(row(key("red", "Pod/stays")).gpuSeconds()).isCloseTo((48 * 3600 + 10) / 4.0, within(0.01));
    }

    @Test
    void energyThatNoListedPodExplainsStaysWithItsNamespace() {
        MeteredNode node = add("n");
        pass(30);
        node.start("red", "forgotten", 4096);
        node.run(100);
        node.pods.clear();
        now = now.plusSeconds(100);
        restart();
        recorder.flush(now);

        assertThat(row(key("red", UsageKey.OTHERS)).joules()).isEqualTo(5000);
    }

    @Test
    void anAccountThatTheAgentMergesIsNotCountedAgain() {
        MeteredNode node = add("n");
        node.start("red", "a", 4096);
        pass(60);
        node.mergeAccount("red");
        pass(60);
        recorder.flush(now);

        assertThat(store.all().rows()).containsOnlyKeys(key("red", "Pod/a"), UNALLOCATED);
        assertThat(row(key("red", "Pod/a")).joules()).isEqualTo(6000);
    }

    @Test
    void anOlderVersionOfTheGpuNodeIsNotTakenForARestartedAgent() {
        MeteredNode node = add("n");
        node.start("red", "a", 4096);
        pass(60);
        GpuNodeRecord older = node.record();
        pass(60);
        recorder.flush(now);
        recorder = load();
        recorder.onChange(older, now);
        pass(60);
        recorder.flush(now);

        assertThat(row(key("red", "Pod/a")).joules()).isEqualTo(50 * 180);
        assertThat(lifetimeJoules()).isEqualTo(60 * 180);
    }

    @Test
    void aCordonIsStoredAtOnceAndOutlivesItsNodeUntilItIsLifted() {
        MeteredNode node = add("n");
        pass(1);
        node.cordons = CORDON;
        pass(0);
        assertThat(store.histories.get("n").spec().cordons()).isEqualTo(CORDON);
        remove(node);
        restart();
        pass(100);
        assertThat(store.histories.get("n").spec().cordons()).isEqualTo(CORDON);

        nodes.add(node);
        pass(1);
        node.cordons = GpuCordons.NONE;
        pass(0);
        assertThat(store.histories.get("n").spec().cordons()).isEqualTo(GpuCordons.NONE);
    }

    @Test
    void removedNodesAreMergedExceptForTheLatestAndTheCordoned() {
        Random random = new Random(1);
        store.fails = () -> random.nextInt(10) == 0;
        int count = UsageRecorder.MOST_REMOVED + 60;
        for (int i = 0; i < count; i++) {
            MeteredNode node = add("n" + i);
            node.cordons = i == 0 ? CORDON : GpuCordons.NONE;
            pass(10);
            remove(node);
        }
        double joules = 0;
        for (int i = 0; i < 200; i++) {
            pass(100);
            assertThat(lifetimeJoules()).isGreaterThanOrEqualTo(joules).isLessThanOrEqualTo(count * 100);
            joules = lifetimeJoules();
            if (i % 40 == 0) {
                restart();
            }
        }
        store.fails = () -> false;
        for (int i = 0; i < 40; i++) {
            pass(100);
        }

        assertThat(store.histories)
                .hasSize(UsageRecorder.MOST_REMOVED + 2)
                .containsKeys("n0", "n" + (count - 1), GpuNodeHistory.REMOVED_NODES);
        assertThat(lifetimeJoules()).isEqualTo(store.all().total().joules()).isGreaterThan(count * 95.0);
    }

    @Test
    void aDayThatHasPassedIsSmallAndIsKeptForThirteenWholeMonths() {
        for (int i = 0; i < 3000; i++) {
            (i % 30 == 0 ? add("n" + i) : nodes.getLast()).start("ns-" + i % 7, "pod-" + i, 1 + i % 500);
        }
        pass(60);
        recorder.flush(now);
        UsageTable whole = store.all();
        assertThat(whole.rows()).hasSize(3001);
        List.copyOf(nodes).forEach(this::remove);

        waitUntil("2028-04-30T23:00:00Z");
        assertThat(store.days.get(DAY).spec().rows().length())
                .isBetween(DailyRecords.CLOSED_LENGTH - 100, DailyRecords.CLOSED_LENGTH);
        assertThat(store.copies)
                .hasSize(7)
                .allSatisfy((namespace, copy) -> assertThat(
                                UsageTable.parse(copy.get(DAY)).total().joules())
                        .isEqualTo(whole.byNamespace().get(namespace).total().joules()));
        waitUntil("2028-05-01T01:00:00Z");
        assertThat(store.days).isEmpty();
        assertThat(lifetimeJoules()).isEqualTo(whole.total().joules());
    }

    /** The operator dies, writes fail or seem to, and GpuNodes are lost with and without their agents' counters. */
    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4, 5, 6, 7, 8})
    void nothingShrinksAndNothingCountsTwice(long seed) {
        Random random = new Random(seed);
        now = Instant.parse("2027-03-10T23:00:00Z");
        restart();
        List.of("a", "b", "c").forEach(this::add);
        double restJoules = 0;
        double podJoules = 0;
        double podGpuSeconds = 0;
        double recorded = 0;
        for (int tick = 0; tick < 1500; tick++) {
            store.fails = () -> random.nextInt(20) == 0;
            disturb(nodes.get(random.nextInt(nodes.size())), random, tick);
            pass(5);
            for (MeteredNode node : nodes) {
                restJoules += 50;
                podJoules += 250.0 * node.granted().size();
                podGpuSeconds += 5 * node.granted().size() / 8.0;
            }
            assertThat(store.all().total().joules()).isBetween(recorded - 0.01, restJoules + podJoules + 0.5);
            recorded = store.all().total().joules();
        }
        store.fails = () -> false;
        restart();
        recorder.flush(now);

        assertThat(lifetimeJoules()).isEqualTo(restJoules + podJoules);
        assertThat(row(UNALLOCATED).joules()).isCloseTo(restJoules, within(0.5));
        assertThat(store.all().byNamespace().get("red").total().joules()).isCloseTo(podJoules, within(0.5));
        assertThat(store.all().total().gpuSeconds()).isBetween(3 * 7500 * 0.99, 3 * 7500 + 0.5);
        assertThat(store.all().byNamespace().get("red").total().gpuSeconds())
                .isBetween(podGpuSeconds * 0.99, podGpuSeconds + 0.5);
    }

    private void disturb(MeteredNode node, Random random, int tick) {
        int choice = random.nextInt(100);
        if (choice < 10 && node.granted().size() < 8) {
            node.start("red", "pod-" + tick, 2048);
        } else if (choice < 18 && !node.granted().isEmpty()) {
            node.granted().getFirst().granted = false;
        } else if (choice == 20) {
            restart();
        } else if (choice == 21 && tick > 100) {
            store.fails = () -> false;
            recorder.onRemoval(node.name, now);
            // The first write may only find that the one before it was stored.
            recorder.savePending(now);
            recorder.onChange(node.record(), now);
            recorder.savePending(now);
            node.incarnation++;
            if (random.nextBoolean() && NodeEnergy.joules(node.record().status().energy()) > 20_000) {
                node.forgetCounters();
            }
            recorder.onChange(node.unreported(), now);
            recorder.onChange(node.record(), now);
        }
    }

    private MeteredNode add(String name) {
        MeteredNode node = new MeteredNode(name);
        nodes.add(node);
        node.run(0);
        recorder.onChange(node.unreported(), now);
        return node;
    }

    private void remove(MeteredNode node) {
        nodes.remove(node);
        recorder.onRemoval(node.name, now);
    }

    private void pass(int seconds) {
        report();
        nodes.forEach(node -> node.run(seconds));
        now = now.plusSeconds(seconds);
        report();
        recorder.step(now);
    }

    private void waitUntil(String time) {
        now = Instant.parse(time);
        for (int i = 0; i < 10; i++) {
            pass(1);
        }
    }

    private void restart() {
        var fails = store.fails;
        store.fails = () -> false;
        recorder = load();
        store.fails = fails;
        report();
    }

    private void report() {
        nodes.forEach(node -> recorder.onChange(node.record(), now));
    }

    private UsageRecorder load() {
        return UsageRecorder.load(store, new UsageAttribution(_ -> Optional.empty(), _ -> Optional.empty()), now);
    }

    private double lifetimeJoules() {
        List<EnergyTotals.History> histories = store.histories().stream()
                .map(each -> new EnergyTotals.History(
                        each.name(),
                        each.uid(),
                        each.spec().energy(),
                        each.spec().mergedUid()))
                .toList();
        return EnergyTotals.byNode(histories, List.of()).values().stream()
                .mapToDouble(NodeEnergy::joules)
                .sum();
    }

    private UsageAmounts row(UsageKey key) {
        return store.all().rows().getOrDefault(key, UsageAmounts.NONE);
    }

    private void assertRow(UsageKey key, UsageAmounts expected) {
        assertThat(row(key))
                .usingRecursiveComparison()
                .withEqualsForType((one, other) -> Math.abs(one - other) <= 1e-5 * other, Double.class)
                .isEqualTo(expected);
    }

    private static UsageKey key(String namespace, String workload) {
        return new UsageKey(namespace, "", "T4", workload);
    }
}
