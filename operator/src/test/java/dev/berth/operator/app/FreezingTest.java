package dev.berth.operator.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.autoscaling.Autoscaler;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.queue.WaitReason;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The node has one GPU of 16Gi, on which the pod "victim" holds 10Gi. The agent's answers come from the test. */
class FreezingTest {
    private static final String FREEZES = "berth.dev/on-preempt: Freeze";
    private static final String JOB = Rig.ownedBy("ReplicaSet");
    private static final String IDLE = "idleSince: '2026-01-01T11:59:30Z'";
    private static final String PROVEN = "True";

    private final Rig rig = new Rig();
    private String availability = "available: true";

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aVictimIsFrozenAndNotEvicted(boolean recreated) {
        start(FREEZES, recreated ? JOB : "", PROVEN, "");
        arrive(9);

        assertThat(specWrites()).contains("/spec/freezes", "\"cause\":\"Preempted\"", "\"released\":false");
        assertThat(podWrites()).isEmpty();
        assertThat(rig.nodeOf("waiter")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"0, false", "100, true"})
    void aPendingPodIsFrozenOnlyIfItIsOnItsGpu(int usedMiB, boolean frozen) {
        rig.put(
                "v1",
                "Pod",
                "victim",
                "namespace: ns, annotations: {berth.dev/vram: 10Gi, berth.dev/grant-id: victim, berth.dev/assigned-node: 'n', berth.dev/assigned-gpus: n-gpu, berth.dev/assigned-mib: '10240', "
                        + FREEZES + "}, " + JOB,
                "spec: {nodeName: 'n'}, status: {phase: Pending}");
        put(PROVEN, "", Rig.accepted("victim", "n", 10, "").replace("vramMiB", "usedMiB: " + usedMiB + ", vramMiB"));
        rig.start();
        arrive(9);

        assertThat(specWrites().contains("/spec/freezes")).isEqualTo(frozen);
        assertThat(podWrites().isEmpty()).isEqualTo(frozen);
    }

    @Test
    void theMemoryIsGivenAwayOnlyForAnAnswerToThePresentRequest() {
        start(FREEZES, "", PROVEN, "");
        arrive(9);
        node(PROVEN, request(lastRequestId(), "Preempted", false), "freeze: {id: earlier, state: Frozen}");
        rig.pass(1);
        assertThat(rig.nodeOf("waiter")).isEmpty();

        node(
                PROVEN,
                request(lastRequestId(), "Preempted", false),
                "freeze: {id: %s, state: Frozen}".formatted(lastRequestId()));
        rig.pass(1);
        assertThat(rig.nodeOf("waiter")).isEqualTo("n");
        assertThat(rig.whyWaiting("victim").reason()).isEqualTo(WaitReason.InsufficientVram);

        AutoscalingRig autoscaling = new AutoscalingRig(rig);
        autoscaling.autoscaler = Autoscaler.KARPENTER;
        autoscaling.pass(0);
        assertThat(autoscaling.placeholders())
                .as("a frozen pod cannot move to a new node")
                .isEmpty();
    }

    @Test
    void aRefusalEvictsAPodThatIsCreatedAgain() {
        start(FREEZES, JOB, PROVEN, "");
        arrive(9);
        refuse();

        assertThat(podWrites()).contains("berth.dev/displacement", "No room.");
    }

    @Test
    void aRefusalLeavesABarePodRunning() {
        start(FREEZES, "", PROVEN, "");
        arrive(9);
        refuse();

        assertThat(podWrites()).isEmpty();
        assertThat(rig.events).contains(OperatorEvent.FreezeRefused);
        assertThat(rig.whyWaiting("waiter").reason()).isNotEqualTo(WaitReason.Preempting);
    }

    @Test
    void anAgentThatNeverAnswersIsWaitedForOnlyAMinute() {
        start(FREEZES, JOB, PROVEN, "");
        arrive(9);
        rig.pass(55);
        assertThat(podWrites()).isEmpty();
        rig.pass(10);
        assertThat(podWrites()).contains("berth.dev/displacement");
    }

    @ParameterizedTest
    @CsvSource({"true, berth.dev/displacement", "false, ''"})
    void aNodeWithoutTheProofIsNotAsked(boolean recreated, String written) {
        start(FREEZES, recreated ? JOB : "", "False", "");
        arrive(9);

        assertThat(specWrites()).doesNotContain("/spec/freezes");
        assertThat(podWrites()).contains(written).matches(writes -> writes.isEmpty() != recreated);
    }

    @Test
    void aVictimIsEvictedIfItsPreemptorNeedsItsPlaceOnTheNodeToo() {
        start(FREEZES, JOB + ", labels: {app: victim}", PROVEN, "");
        rig.gated(
                "waiter",
                10,
                "berth.dev/priority: '9'",
                "",
                "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: host, labelSelector: {matchLabels: {app: victim}}}]}}");
        rig.put("v1", "Node", "n", "labels: {host: 'n'}", "spec: {}, status: {allocatable: {pods: 100}}");
        approve();

        assertThat(specWrites()).doesNotContain("/spec/freezes");
        assertThat(podWrites()).contains("berth.dev/displacement");
    }

    @Test
    void aFrozenPodIsThawedAlsoOnATaintedNode() {
        rig.running("victim", "n", 10, FREEZES, "");
        node(PROVEN, request("r", "Preempted", true), "freeze: {id: r, state: Frozen}");

        rig.taint("n", "maintenance");
        rig.start();

        assertThat(specWrites()).containsPattern("/spec/freezes[^}]*\\[]|\\[][^}]*/spec/freezes");
    }

    @ParameterizedTest
    @CsvSource({"false, false", "true, true"})
    void aPodThatWasFrozenForBeingIdleIsThawedOnlyOnceItIsUsed(boolean used, boolean thawed) {
        rig.running("victim", "n", 10, FREEZES, "");
        node(PROVEN, request("r", "Idle", true), IDLE + ", freeze: {id: r, state: Frozen, used: " + used + "}");
        rig.start();

        assertThat(specWrites().contains("/spec/freezes")).isEqualTo(thawed);
    }

    @Test
    void theRequestNamesThePreemptorsHostMemory() {
        start(FREEZES, "", PROVEN, "");
        rig.put(
                "v1",
                "Node",
                "n",
                "labels: {nvidia.com/gpu.present: 'true'}",
                "spec: {}, status: {allocatable: {pods: 100, memory: 64Gi}}");
        rig.gated(
                "waiter",
                10,
                "berth.dev/priority: '9'",
                "",
                "containers: [{name: c, resources: {requests: {memory: 3Gi}}}]");
        approve();

        assertThat(specWrites()).contains("\"preemptorMemoryMiB\":3072");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "\"\" | true",
                "thawedAt: '2026-01-01T11:50:00Z' | true",
                "thawedAt: '2026-01-01T11:59:00Z' | false",
                "freeze: {id: t, state: Thawing} | false"
            })
    void aQueuesMinRuntimeCountsFromTheLastThaw(String answer, boolean reclaimed) {
        rig.put("berth.dev/v1", "GpuQueue", "borrower", "", "spec: {namespaces: [ns], minRuntime: 5m}");
        rig.put("berth.dev/v1", "GpuQueue", "owner", "", "spec: {namespaces: [other], guarantee: 1}");
        rig.pinned("victim", "n", 10, FREEZES, "", "phase: Running, startTime: '2026-01-01T10:00:00Z'");
        node(PROVEN, "", answer);
        rig.start();
        rig.gatedIn("other", "waiter", 10, "", "", "");
        approve();

        assertThat(specWrites().contains("/spec/freezes")).isEqualTo(reclaimed);
    }

    @Test
    void twoFrozenPodsDoNotTakeTurnsAtAThaw() {
        rig.running("victim", "n", 10, FREEZES + ", berth.dev/idle-timeout: 10s, berth.dev/priority: '9'", "");
        rig.running("other", "n", 10, FREEZES, "");
        put(
                PROVEN,
                "freezes: [{id: r, grantId: victim, cause: Idle, detail: Idle., released: true}, {id: o, grantId: other, cause: Preempted, detail: Preempted., released: true}]",
                Rig.accepted("victim", "n", 10, IDLE + ", freeze: {id: r, state: Frozen, used: true}") + ", "
                        + Rig.accepted("other", "n", 10, "freeze: {id: o, state: Frozen}"));
        rig.start();
        approve();
        approve();

        assertThat(specWrites()).contains("/spec/freezes").doesNotContain("\"cause\":\"Idle\"");
        assertThat(rig.whyWaiting("other").reason()).isEqualTo(WaitReason.InsufficientVram);
    }

    @ParameterizedTest
    @CsvSource({"cordoned, '', true", "driver_upgrade, pod-deletion-required, true", "gpu_lost, '', false"})
    void aThawPassesACordonAndADriverUpgrade(String reason, String upgradeState, boolean thawed) {
        rig.running("victim", "n", 10, FREEZES, "");
        availability = "available: false, reason: " + reason;
        node(PROVEN, request("r", "Preempted", true), "freeze: {id: r, state: Frozen}");
        rig.put(
                "v1",
                "Node",
                "n",
                "labels: {nvidia.com/gpu.present: 'true', nvidia.com/gpu-driver-upgrade-state: '%s'}"
                        .formatted(upgradeState),
                "spec: {}, status: {allocatable: {pods: 100}}");
        rig.gated("waiter", 1, "", "", "");
        rig.start();
        approve();

        assertThat(specWrites().contains("/spec/freezes")).isEqualTo(thawed);
        assertThat(rig.nodeOf("waiter")).isEmpty();
    }

    @Test
    void anIdlePodYieldsToALowerPriorityOnlyAfterItsTimeoutAndItsEvent() {
        start(FREEZES + ", berth.dev/idle-timeout: 1m, berth.dev/priority: '9'", "", PROVEN, IDLE);
        arrive(0);
        assertThat(rig.events).doesNotContain(OperatorEvent.IdleTimeout, OperatorEvent.Idle);

        rig.pass(30);
        approve();
        assertThat(rig.events).containsSubsequence(OperatorEvent.IdleTimeout, OperatorEvent.Idle);
        assertThat(specWrites()).contains("\"cause\":\"Idle\"");
    }

    @ParameterizedTest
    @CsvSource({"true, true", "false, false"})
    void aQueuesTimeoutTakesOnlyPreemptiblePodsAndOnlyForAWaiter(boolean preemptible, boolean yields) {
        rig.put("berth.dev/v1", "GpuQueue", "team", "", "spec: {namespaces: [ns], idleTimeout: 10s}");
        start("berth.dev/preemptible: '" + preemptible + "'", JOB, PROVEN, IDLE);
        rig.pass(20);
        assertThat(rig.requests(".* /api/v1/namespaces/ns/pods.*")).isEmpty();

        arrive(0);
        assertThat(podWrites().contains("Idle")).isEqualTo(yields);
    }

    @Test
    void theReplacementOfAnIdlePodDoesNotTakeItsMemoryBack() {
        String evicted =
                "berth.dev/priority: '9', berth.dev/displacement: '{\"id\":\"e\",\"cause\":\"Idle\",\"detail\":\"\"}'";
        start(evicted, JOB, PROVEN, IDLE);
        arrive(0);
        rig.running("victim", "n", 10, evicted, JOB + ", " + rig.beingDeleted());
        rig.gated("next", 10, "berth.dev/priority: '9'", JOB, "");
        rig.pass(1);

        assertThat(rig.whyWaiting("waiter").reason()).isEqualTo(WaitReason.WaitingForRelease);
    }

    @ParameterizedTest
    @ValueSource(strings = {"a", "z"})
    void amongEqualsTheVictimThatLosesNothingIsChosen(String freezable) {
        rig.running(freezable, "n", 7, FREEZES, JOB);
        rig.running("m", "n", 7, "", JOB);
        put(PROVEN, "", Rig.accepted(freezable, "n", 7, "") + ", " + Rig.accepted("m", "n", 7, ""));
        rig.start();
        rig.gated("waiter", 7, "berth.dev/priority: '9'", "", "");
        rig.pass(1);

        assertThat(rig.requests("POST .*/eviction.*"))
                .singleElement()
                .matches(sent -> sent.request().path().contains("/pods/" + freezable + "/"));
    }

    private void start(String annotations, String metadata, String proven, String answer) {
        rig.running("victim", "n", 10, annotations, metadata);
        node(proven, "", answer);
        rig.start();
    }

    private void arrive(int priority) {
        rig.gated("waiter", 10, "berth.dev/priority: '" + priority + "'", "", "");
        approve();
    }

    /** Lets the dry runs pass. A write that hangs would hold the next one back, so those fail. */
    private void approve() {
        rig.pass(1);
        rig.answer(".*dryRun.*", 200);
        flush();
    }

    private void flush() {
        rig.answer("PATCH .*/gpunodes/n.*", 409);
        rig.answer("PATCH .*/gpunodes/n.*", 409);
    }

    private void refuse() {
        node(
                PROVEN,
                request(lastRequestId(), "Preempted", false),
                "freeze: {id: %s, state: Refused, message: No room.}".formatted(lastRequestId()));
        rig.pass(2);
    }

    private static String request(String id, String cause, boolean released) {
        return "freezes: [{id: %s, grantId: victim, cause: %s, detail: Because., released: %s}]"
                .formatted(id, cause, released);
    }

    private void node(String proven, String spec, String answer) {
        put(proven, spec, Rig.accepted("victim", "n", 10, answer));
    }

    private void put(String proven, String spec, String answers) {
        rig.node("n", "");
        rig.put(
                "berth.dev/v1",
                "GpuNode",
                "n",
                "",
                "spec: {grants: [%3$s], %1$s}, status: {bootId: b, observedGeneration: 1, conditions: [{type: Ready, status: 'True'}, {type: FreezeProven, status: '%2$s'}], gpus: [{uuid: n-gpu, model: T4, totalMiB: 16384, usableMiB: 16384, %4$s}], grants: [%3$s]}"
                        .formatted(spec, proven, answers, availability));
    }

    private String lastRequestId() {
        return Pattern.compile("\"id\":\"([^\"]+)\",\"grantId\"")
                .matcher(specWrites())
                .results()
                .toList()
                .getLast()
                .group(1);
    }

    private String specWrites() {
        return bodies("PATCH .*/gpunodes/n.*");
    }

    private String podWrites() {
        return bodies("(PATCH|POST|DELETE) /api/v1/namespaces/ns/pods/victim(?!.*dryRun).*");
    }

    private String bodies(String pattern) {
        return rig.requests(pattern).stream().map(Rig.Sent::body).collect(Collectors.joining());
    }
}
