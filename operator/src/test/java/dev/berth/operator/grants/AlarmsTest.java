package dev.berth.operator.grants;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Alarm;
import dev.berth.api.Conditions;
import dev.berth.api.Displacement;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuShare;
import dev.berth.api.GpuStatus;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.IgnoredProcess;
import dev.berth.api.Names;
import dev.berth.api.Pin;
import dev.berth.api.PodMark;
import dev.berth.api.PodRef;
import dev.berth.api.PowerPolicySpec;
import dev.berth.operator.cluster.PodReader;
import dev.berth.operator.fit.NodeFacts;
import dev.berth.operator.fit.Resources;
import dev.berth.operator.fit.Selector;
import dev.berth.operator.planning.Placement;
import dev.berth.operator.planning.Strategy;
import dev.berth.operator.state.ClusterState;
import dev.berth.operator.state.GpuNodeRecord;
import dev.berth.operator.state.NodeRecord;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.state.Storage;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a round makes of the agent's alarms and of its silence. There is one node, with one 16Gi card. */
class AlarmsTest {
    private static final Duration LONG = Duration.ofMinutes(5);
    private static final Limits LIMITS =
            new Limits(Selector.ALL, LONG, LONG, new Strategy(Placement.BEST_FIT, LONG), LONG, LONG);

    private final Map<String, PodRecord> pods = new HashMap<>();
    private final Map<String, GrantAnswer> answers = new TreeMap<>();
    private final Memory memory = new Memory();
    private Instant now = Instant.parse("2026-01-01T00:00:00Z");
    private String renewal = "first";

    @Test
    void anOffendersGracesAreCutAsTheTimeLeftFalls() {
        running("offender", 5000, overrun(12L), _ -> {});
        Displacement record = only(Action.Ask.class).record();
        assertThat(record)
                .isEqualTo(new Displacement(
                        "alarm",
                        DisruptionCause.VramOverrun,
                        "Over.",
                        now.plusSeconds(4).toEpochMilli(),
                        false,
                        false));

        Consumer<ObjectMeta> asked = meta -> meta.getAnnotations().put(PodMark.DISPLACEMENT.key(), record.toJson());
        running("offender", 5000, overrun(11L), asked);
        assertThat(decide().actions()).isEmpty();

        running("offender", 5000, overrun(3L), asked);
        assertThat(only(Action.Remove.class))
                .extracting(Action.Remove::grace, Action.Remove::byEviction)
                .containsExactly(Duration.ofSeconds(1), false);
    }

    @Test
    void aTerminationGraceThatHasBegunIsCutWhenTheOffenderStartsToGrow() {
        Consumer<ObjectMeta> deleted =
                meta -> meta.setDeletionTimestamp(now.plusSeconds(30).toString());
        running("offender", 5000, overrun(null), deleted);
        assertThat(decide().actions()).isEmpty();

        running("offender", 5000, overrun(9L), deleted);
        assertThat(only(Action.Remove.class).grace()).isEqualTo(Duration.ofSeconds(3));
    }

    @Test
    void anEmergencyIsRecordedForAsLongAsItsAlarmAndRemovesNobody() {
        Alarm alarm = new Alarm("alarm", DisruptionCause.MemoryPressure, "Full.", null);
        running("job", 4096, alarm, meta -> meta.setFinalizers(List.of(Names.JOB_FINALIZER)));
        Displacement record = only(Action.Ask.class).record();
        assertThat(record.jobFinalizerRemoved()).isTrue();

        Consumer<ObjectMeta> asked = meta -> meta.getAnnotations().put(PodMark.DISPLACEMENT.key(), record.toJson());
        running("job", 4096, alarm, asked);
        now = now.plusSeconds(35);
        assertThat(decide().actions()).isEmpty();

        running("job", 4096, null, asked);
        assertThat(only(Action.Spare.class).pod().ref().name()).isEqualTo("job");
    }

    @ParameterizedTest
    @CsvSource({"4096, true", "6000, false"})
    void aNeighbourIsNotPreemptedOnACardThatAnotherOverruns(long usedMiB, boolean preempts) {
        running("neighbour", 4096, null, _ -> {});
        running("other", usedMiB, null, meta -> meta.getAnnotations().put("berth.dev/preemptible", "false"));
        waiting(preempts ? "10Gi" : "8Gi");

        assertThat(decide().actions().stream().anyMatch(Action.Preempt.class::isInstance))
                .isEqualTo(preempts);
    }

    @Test
    void aNodeWhoseLeaseHasLapsedGetsNoGrantUntilItIsRenewed() {
        decide();
        now = now.plusSeconds(20);
        decide();
        now = now.plusSeconds(21);
        waiting("1Gi");
        Round lapsed = decide();
        assertThat(lapsed.actions()).isEmpty();
        assertThat(lapsed.waits().get("waiter").message()).contains("its agent does not answer");

        renewal = "second";
        GpuNodeSpec spec = only(Action.WriteNode.class).spec();
        assertThat(spec.grants()).hasSize(1);
        assertThat(spec.ignoredProcesses()).containsExactly(new IgnoredProcess(0, 77));
    }

    private static Alarm overrun(Long secondsToFull) {
        return new Alarm("alarm", DisruptionCause.VramOverrun, "Over.", secondsToFull);
    }

    private Round decide() {
        List<Grant> grants = answers.values().stream()
                .map(answer ->
                        new Grant(answer.id(), answer.pod(), List.of(new GpuShare("GPU", 4096)), false, 0, false))
                .toList();
        GpuStatus card = new GpuStatus(
                0, "GPU", "T4", 16_384, 16_384, 0, 0, 0, List.of(), true, null, List.of(), null, null, null, null);
        GpuNodeRecord gpuNode = new GpuNodeRecord(
                "n",
                "uid",
                1,
                new GpuNodeSpec(
                        grants,
                        null,
                        PowerPolicySpec.DEFAULTS,
                        false,
                        List.of(new IgnoredProcess(0, 77)),
                        List.of(),
                        List.of()),
                new GpuNodeStatus(
                        "boot",
                        null,
                        List.of(card),
                        List.copyOf(answers.values()),
                        List.of(Conditions.next(List.of(), GpuNodeStatus.READY, true, "", "", now)),
                        1,
                        List.of(),
                        List.of(),
                        List.of(),
                        List.of()));
        NodeRecord node = new NodeRecord(
                "uid", new NodeFacts("n", Map.of(), List.of(), new Resources(Map.of("pods", 100_000L))), false);
        ClusterState state = new ClusterState(
                pods,
                Map.of("n", node),
                Map.of("n", gpuNode),
                Map.of(),
                Map.of(),
                List.of(),
                List.of(),
                Map.of("n", renewal),
                new Storage(Map.of(), Map.of(), Map.of()));
        return new Rounds(memory, LIMITS, () -> "new").decide(state, now);
    }

    private <T extends Action> T only(Class<T> type) {
        List<Action> actions = decide().actions();
        assertThat(actions).singleElement().isInstanceOf(type);
        return type.cast(actions.getFirst());
    }

    private void waiting(String vram) {
        pods.put(
                "waiter",
                PodReader.read(pod("waiter", vram)
                        .editSpec()
                        .withPriority(5)
                        .addNewSchedulingGate(Names.SCHEDULING_GATE)
                        .endSpec()
                        .build()));
    }

    private void running(String name, long usedMiB, Alarm alarm, Consumer<ObjectMeta> change) {
        Pod pod = pod(name, "4Gi")
                .withNewStatus()
                .withPhase("Running")
                .endStatus()
                .build();
        pod.getMetadata().getAnnotations().putAll(new Pin(name, "n", List.of(new GpuShare("GPU", 4096))).annotations());
        change.accept(pod.getMetadata());
        pods.put(name, PodReader.read(pod));
        answers.put(
                name,
                new GrantAnswer(
                        name,
                        "boot",
                        new PodRef("ns", name, name, null),
                        true,
                        null,
                        List.of(new GrantAnswer.Use("GPU", 4096, usedMiB)),
                        false,
                        null,
                        alarm));
    }

    private static PodBuilder pod(String name, String vram) {
        return OneCard.pod(name, Map.of("berth.dev/vram", vram));
    }
}
