package dev.berth.operator.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.queue.WaitReason;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A gang's way through the leader's controllers. Each node has one GPU of 16Gi. */
class GangTest {
    private static final String GANG = "berth.dev/gang: g, berth.dev/gang-size: '2'";
    private static final String SIGNAL = ", berth.dev/checkpoint-signal: SIGUSR1";
    private static final String POD_PATCH = "PATCH /api/v1/namespaces/ns/pods/%s\\?.*";

    private static final String HELD =
            ", berth.dev/signal-at: '-1', berth.dev/displacement: '{\"id\": \"x\", \"cause\": \"%s\", \"detail\": \"\", \"deadline\": 1767268830000}'";

    private final Rig rig = new Rig();

    @Test
    void anIncompleteGangHoldsNothing() {
        rig.node("a", "");
        rig.gated("r0", 4, GANG, "", "");
        rig.start();
        assertThat(rig.whyWaiting("r0").reason()).isEqualTo(WaitReason.WaitingForGang);
        assertThat(rig.nodeOf("r0")).isEmpty();

        rig.gated("r1", 4, GANG, "", "");
        rig.pass(1);
        assertThat(Stream.of("r0", "r1").map(rig::nodeOf)).containsExactly("a", "a");
    }

    @Test
    void afterACrashNoMemberIsUngatedUntilAllAreAccepted() {
        holds("a", "r0");
        rig.node("b", "grants: [%s]".formatted(Rig.accepted("r1", "b", 10, "")));
        Stream.of("r0", "r1").forEach(pod -> rig.gated(pod, 10, GANG, "", ""));
        rig.start();
        assertThat(rig.requests(POD_PATCH.formatted("r."))).isEmpty();

        holds("b", "r1");
        rig.pass(1);
        assertThat(rig.requests(POD_PATCH.formatted("r."))).hasSize(2);
    }

    @Test
    void aGangWhoseLastGrantCannotComeGivesTheOthersBackAndBacksOff() {
        holds("a", "r0");
        Stream.of("r0", "r1").forEach(pod -> rig.gated(pod, 10, GANG, "", ""));
        rig.start();
        rig.pass(22);

        assertThat(rig.requests(POD_PATCH.formatted("r0"))).isEmpty();
        assertThat(rig.requests(POD_PATCH.formatted("r0/status")))
                .singleElement()
                .matches(sent -> sent.body().contains("grant-epoch"));
        assertThat(rig.whyWaiting("r1").reason()).isEqualTo(WaitReason.WaitingForGang);
    }

    @Test
    void aLostMembersPlaceIsKeptFromAnOlderWaiterUntilItsReplacementComes() {
        rig.gated("stranger", 10, "", "", "");
        startRunning("");
        loseSecondMember();
        rig.pass(30);
        assertThat(rig.nodeOf("stranger")).isEmpty();

        rig.gated("r1-again", 10, GANG, Rig.ownedBy("ReplicaSet"), "");
        rig.pass(1);
        assertThat(rig.nodeOf("r1-again")).isEqualTo("b");
    }

    @Test
    void aGangThatStaysShortGivesEverythingBack() {
        startRunning("");
        loseSecondMember();
        rig.pass(55);
        assertThat(rig.requests(POD_PATCH.formatted("r0"))).isEmpty();

        rig.pass(10);
        assertThat(rig.requests(POD_PATCH.formatted("r0")))
                .singleElement()
                .matches(sent -> sent.body().contains("GangStopped"));
    }

    @Test
    void aMemberThatHasSucceededBreaksNothingAndItsPlaceIsFree() {
        rig.gated("stranger", 10, "", "", "");
        startRunning("");
        rig.pinned("r1", "b", 10, GANG, "", "phase: Succeeded");
        rig.node("b", "");
        rig.pass(2);
        assertThat(rig.nodeOf("stranger")).isEqualTo("b");

        rig.pass(70);
        assertThat(rig.requests(POD_PATCH.formatted("r0"))).isEmpty();
    }

    @Test
    void afterARestartAMemberThatSucceededAndWasCleanedUpStillCounts() {
        rig.node("a", "");
        rig.gated("r0", 10, GANG, "", "");
        rig.workload(
                "r1",
                "state: Succeeded, gang: g, podUid: r1, conditions: [{type: Finished, status: 'True', lastTransitionTime: '2026-01-01T12:00:05Z'}]");
        rig.start();

        assertThat(rig.nodeOf("r0")).isEqualTo("a");
    }

    /** The waiting member's Job started at 11:00, and its present pod was created at 12:00. */
    @ParameterizedTest
    @CsvSource({"Failed, 11:30, a", "Succeeded, 11:30, a", "Failed, 10:30, ''", "Succeeded, 10:30, ''"})
    void aMemberWhoseJobHasCompletedInThisRunCountsHoweverItsPodWasSeenToEnd(String state, String at, String node) {
        waitBesideAnEndedMember(GANG, state, at);
        assertThat(rig.nodeOf("r0")).isEmpty();

        completeItsJob(at);

        assertThat(rig.nodeOf("r0")).isEqualTo(node);
    }

    @Test
    void aSuccessThatBothItsMirrorAndItsJobShowCountsOnce() {
        waitBesideAnEndedMember("berth.dev/gang: g, berth.dev/gang-size: '3'", "Succeeded", "12:01");

        completeItsJob("12:01");

        assertThat(rig.whyWaiting("r0").message()).contains("starts when 2 of its pods can");
    }

    private void waitBesideAnEndedMember(String gang, String state, String at) {
        rig.node("a", "");
        rig.put(
                "batch/v1",
                "Job",
                "owner",
                "namespace: ns",
                "spec: {completions: 1}, status: {startTime: '2026-01-01T11:00:00Z'}");
        rig.gated("r0", 10, gang, Rig.ownedBy("Job"), "");
        rig.put(
                "berth.dev/v1",
                "GpuWorkload",
                "r1",
                "namespace: ns, labels: {berth.dev/mirror-of: r1}, annotations: {berth.dev/job-slot: ns/peer}",
                "spec: {vram: 10Gi}, status: {state: %s, gang: g, conditions: [{type: Finished, status: 'True', lastTransitionTime: '2026-01-01T%s:00Z'}]}"
                        .formatted(state, at));
        rig.start();
    }

    private void completeItsJob(String at) {
        rig.put(
                "batch/v1",
                "Job",
                "peer",
                "namespace: ns",
                "spec: {completions: 1}, status: {succeeded: 1, completionTime: '2026-01-01T%s:00Z'}".formatted(at));
        rig.pass(1);
    }

    @Test
    void noSignalIsReleasedUntilEveryRankHasItsRequest() {
        startRunning(SIGNAL);
        rig.running("r0", "a", 10, GANG + SIGNAL + HELD.formatted("Evicted"), Rig.ownedBy("ReplicaSet"));
        rig.pass(1);
        assertThat(rig.requests(POD_PATCH.formatted("r0"))).isEmpty();
        assertThat(rig.requests(POD_PATCH.formatted("r1")))
                .singleElement()
                .matches(sent -> sent.body().contains("signal-at\":\"-1"));

        rig.running("r1", "b", 10, GANG + SIGNAL + HELD.formatted("GangStopped"), Rig.ownedBy("ReplicaSet"));
        rig.pass(1);
        assertThat(rig.requests(POD_PATCH.formatted("r0")))
                .singleElement()
                .matches(sent -> sent.body().contains("signal-at\":null"));
    }

    @Test
    void deletingAnEssentialRankAsksForItsCheckpointAndDeletingAnExtraLeavesTheOthersAlone() {
        holds("c", "r2");
        rig.running("r2", "c", 10, GANG + SIGNAL, Rig.ownedBy("ReplicaSet"));
        startRunning(SIGNAL);
        rig.running(
                "r2",
                "c",
                10,
                GANG + SIGNAL + HELD.formatted("Deleted"),
                Rig.ownedBy("ReplicaSet") + ", " + rig.beingDeleted());
        rig.pass(1);
        assertThat(rig.requests(POD_PATCH.formatted("r[01]"))).isEmpty();

        rig.running("r1", "b", 10, GANG + SIGNAL, Rig.ownedBy("ReplicaSet") + ", " + rig.beingDeleted());
        rig.pass(1);
        assertThat(rig.requests(POD_PATCH.formatted("r1")))
                .singleElement()
                .matches(sent -> sent.body().contains("signal-at\":\"-1"));
    }

    @Test
    void aBudgetThatAllowsOnlyOnePodToGoKeepsTheOtherRanksRunning() {
        rig.put(
                "policy/v1",
                "PodDisruptionBudget",
                "one",
                "namespace: ns",
                "spec: {selector: {}}, status: {observedGeneration: 1, disruptionsAllowed: 1}");
        startRunning(SIGNAL);
        ready("r1", "b", SIGNAL);
        ready("r0", "a", SIGNAL + HELD.formatted("Evicted"));
        rig.pass(1);

        assertThat(rig.requests(POD_PATCH.formatted("r1"))).isEmpty();
        assertThat(rig.requests(POD_PATCH.formatted("r0")))
                .singleElement()
                .matches(sent -> sent.body().contains("signal-at\":null"));
    }

    @Test
    void aRankWhoseProcessReachesTheGpuLateIsWaitedForAgain() {
        String evicted = GANG + SIGNAL + HELD.formatted("Evicted").replace(", berth.dev/signal-at: '-1'", "");
        reports("a", "r0", "NoProcess");
        reports("b", "r1", "Signalled");
        rig.running("r0", "a", 10, evicted, Rig.ownedBy("ReplicaSet"));
        rig.running("r1", "b", 10, evicted, Rig.ownedBy("ReplicaSet"));
        rig.start();
        rig.pass(5);

        reports("a", "r0", "Signalled");
        rig.pass(1);
        reports("b", "r1", "Acknowledged");
        rig.pass(1);
        assertThat(rig.requests("POST .*/eviction.*|DELETE .*")).isEmpty();

        reports("a", "r0", "Acknowledged");
        rig.pass(1);
        assertThat(rig.requests("POST .*/eviction.*|DELETE .*")).hasSize(2);
    }

    @Test
    void aRankThatExitsOnARequestedCheckpointStopsTheRanksThatGotNoSignal() {
        String asked =
                ", berth.dev/pending-checkpoint: '{\"id\": \"x\", \"cause\": \"GangStopped\", \"detail\": \"\", \"deadline\": 1767268830000, \"closed\": true}'";
        startRunning(SIGNAL);
        rig.running("r0", "a", 10, GANG + SIGNAL + asked, Rig.ownedBy("ReplicaSet"));
        rig.pass(1);
        rig.pinned("r0", "a", 10, GANG + SIGNAL + asked, Rig.ownedBy("ReplicaSet"), "phase: Failed");
        rig.node("a", "");
        rig.pass(1);

        assertThat(rig.requests(POD_PATCH.formatted("r1")))
                .anyMatch(sent -> sent.body().contains("GangStopped"));
    }

    @Test
    void aRequestedCheckpointIsClosedWithoutASignalIfARankCannotGetItsRequest() {
        startRunning(SIGNAL);
        String held = HELD.formatted("CheckpointRequested").replace("displacement", "pending-checkpoint");
        rig.running("r0", "a", 10, GANG + SIGNAL + held, Rig.ownedBy("ReplicaSet"));
        rig.pass(55);
        assertThat(rig.requests(POD_PATCH.formatted("r0"))).isEmpty();

        rig.pass(10);
        assertThat(rig.requests(POD_PATCH.formatted("r0")))
                .singleElement()
                .matches(sent -> sent.body().contains("closed\\\":true"));
    }

    private void reports(String node, String pod, String state) {
        rig.node(
                node,
                "grants: [%s]".formatted(Rig.accepted(pod, node, 10, "")),
                Rig.accepted(pod, node, 10, "checkpoint: {id: x, state: %s}".formatted(state)));
    }

    private void ready(String pod, String node, String annotations) {
        rig.pinned(
                pod,
                node,
                10,
                GANG + annotations,
                Rig.ownedBy("ReplicaSet"),
                "phase: Running, conditions: [{type: Ready, status: 'True'}]");
    }

    private void startRunning(String annotations) {
        holds("a", "r0");
        holds("b", "r1");
        rig.running("r0", "a", 10, GANG + annotations, Rig.ownedBy("ReplicaSet"));
        rig.running("r1", "b", 10, GANG + annotations, Rig.ownedBy("ReplicaSet"));
        rig.start();
    }

    private void loseSecondMember() {
        rig.remove(new PodBuilder()
                .withNewMetadata()
                .withNamespace("ns")
                .withName("r1")
                .endMetadata()
                .build());
        rig.node("b", "");
    }

    private void holds(String node, String pod) {
        String grant = Rig.accepted(pod, node, 10, "");
        rig.node(node, "grants: [%s]".formatted(grant), grant);
    }
}
