package dev.berth.operator.app;

import static dev.berth.operator.app.Rig.accepted;
import static dev.berth.operator.app.Rig.ownedBy;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.queue.WaitReason;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ControllersTest {
    private static final String PREEMPTED =
            "berth.dev/displacement: '{\"id\":\"e\",\"cause\":\"Preempted\",\"detail\":\"\"}'";
    private static final String DRY_RUNS = ".*dryRun=All";

    private final Rig rig = new Rig();

    @Test
    void nobodyWaitsForAGpuWorkloadThatHasNoPod() {
        rig.node("a", "");
        rig.workload("owner", "state: Queued, podName: never-created");
        rig.gated("other", 16, "", "", "");
        rig.start();

        assertThat(rig.whyWaiting("other").reason()).isEqualTo(WaitReason.WaitingForAgent);
    }

    @Test
    void theNextGrantWaitsUpToASecondForTheAgentToAnswerTheLast() {
        String writes = "PATCH .*/gpunodes/a.*";
        rig.node("a", "");
        rig.gated("first", 1, "", "", "");
        rig.start();
        rig.gated("second", 1, "", "", "");
        rig.answerWith(writes, "{\"metadata\": {\"generation\": 2}}");

        rig.pass(1);
        assertThat(rig.requests(writes)).hasSize(1);
        rig.pass(1);
        assertThat(rig.requests(writes))
                .hasSize(2)
                .last()
                .matches(sent -> sent.body().contains("second"));
    }

    @Test
    void thePodsOfALostGpuNodeStillCountAgainstTheirQueuesLimit() {
        rig.namespace("ns", "");
        rig.put("berth.dev/v1", "GpuQueue", "team", "", "spec: {namespaces: [ns], limit: 1}");
        rig.node("a", "", accepted("old", "a", 16, ""));
        rig.node("b", "");
        rig.running("old", "a", 16, "", "");
        rig.gated("new", 16, "", "", "");
        rig.start();

        rig.put("berth.dev/v1", "GpuNode", "a", "", "spec: {}");
        rig.pass(1);

        assertThat(rig.whyWaiting("new").reason()).isEqualTo(WaitReason.QueueLimitReached);
    }

    @Test
    void aNodeThatReturnsIsCreatedWithItsCordonsAndDrains() {
        rig.history("back", "cordons: {cordonedGpus: [1], drainedGpus: [GPU-0]}");
        rig.start();

        rig.taint("back", "");
        rig.pass(1);

        assertThat(rig.requests("POST .*/gpunodes.*"))
                .singleElement()
                .satisfies(sent ->
                        assertThat(sent.body()).contains("\"cordonedGpus\":[1]", "\"drainedGpus\":[\"GPU-0\"]"));
    }

    @Test
    void aGpuWorkloadOnADeadNodeNamesTheRemedyAndThenMoves() {
        rig.node("dead", "", accepted("old", "dead", 10, ""));
        rig.node("spare", "");
        rig.cutOff("dead");
        rig.workload("owner", "state: Queued, podName: new, podUid: new");
        rig.running("old", "dead", 10, "", ownedBy("GpuWorkload") + ", " + rig.beingDeleted());
        rig.gated("new", 10, "", ownedBy("GpuWorkload"), "");
        rig.start();
        rig.answer("PATCH .*/gpunodes/spare.*", 500);
        rig.pass(60);
        assertThat(rig.whyWaiting("new").reason()).isEqualTo(WaitReason.WaitingForPredecessor);
        assertThat(rig.whyWaiting("new").message()).contains("dead", Names.OUT_OF_SERVICE_TAINT);

        rig.taint("dead", Names.OUT_OF_SERVICE_TAINT);
        rig.pass(1);
        assertThat(rig.whyWaiting("new").message()).contains("agent on spare");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 403})
    void aGrantWhosePatchHangsOrIsRefusedGoesToTheNextPod(int code) {
        String grant = accepted("stuck", "a", 10, "");
        rig.node("a", "grants: [" + grant + "]", grant);
        rig.gated("stuck", 10, "", "", "");
        rig.gated("waiting", 10, "", "", "");
        rig.start();
        for (int second = 0; second < 11; second++) {
            rig.answer(code == 0 ? "none" : "PATCH .*/pods/stuck\\?.*", code);
        }
        assertThat(rig.whyWaiting("stuck").reason()).isEqualTo(WaitReason.UngateFailed);
        assertThat(rig.whyWaiting("stuck").message()).contains(code == 0 ? "did not answer" : "no, says a policy");
        assertThat(rig.requests("PATCH .*/pods/stuck/status.*"))
                .singleElement()
                .matches(sent -> sent.body().contains("grant-epoch"));

        rig.gated("stuck", 10, "berth.dev/grant-epoch: '1'", "", "");
        rig.node("a", "");
        rig.pass(1);
        assertThat(rig.whyWaiting("waiting").reason()).isEqualTo(WaitReason.WaitingForAgent);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "alarm: {id: x, cause: Preempted, detail: d}",
                "alarm: {id: x, cause: Meltdown, detail: d}",
                "checkpoint: {id: x, state: Frozen, signalledAt: noon, result: Thawed}"
            })
    void anAnswerThatMakesNoSenseStopsNothingAndEvictsNobody(String oddity) {
        String grant = accepted("odd", "a", 4, oddity);
        rig.node("a", "grants: [" + grant + "]", grant);
        rig.running("odd", "a", 4, "berth.dev/checkpoint-signal: USR1", "");
        rig.gated("other", 4, "", "", "");
        rig.start();

        assertThat(rig.whyWaiting("other").reason()).isEqualTo(WaitReason.WaitingForAgent);
        assertThat(rig.requests(".*/pods/odd.*")).isEmpty();
    }

    @Test
    void aGpuWorkloadInAnUnknownStateIsLeftAlone() {
        rig.workload("newer", "state: Archived");
        rig.workload("plain", "");
        rig.start();

        assertThat(rig.sent)
                .singleElement()
                .matches(sent -> sent.request().path().contains("/plain/status"));
    }

    @Test
    void onlyAReplacementIsToldThatItWaitsForItsPredecessor() {
        rig.node("a", "", accepted("victim", "a", 4, ""), accepted("service", "a", 12, ""));
        rig.running("service", "a", 12, "", "");
        rig.running("victim", "a", 4, PREEMPTED, ownedBy("ReplicaSet") + ", " + rig.beingDeleted());
        rig.start();
        rig.gated("replacement", 10, "", ownedBy("ReplicaSet"), "");
        rig.gated("polite", 10, "", "", "preemptionPolicy: Never");
        rig.pass(1);

        assertThat(rig.whyWaiting("replacement").reason()).isEqualTo(WaitReason.WaitingForPredecessor);
        assertThat(rig.whyWaiting("polite").reason()).isEqualTo(WaitReason.InsufficientVram);
    }

    @Test
    void eachVictimsAgeGoesToOnePodAndACheckpointLendsNone() {
        String asked =
                "berth.dev/checkpoint-signal: USR1, berth.dev/pending-checkpoint: '{\"id\":\"c\",\"cause\":\"CheckpointRequested\",\"detail\":\"\"}'";
        rig.node("a", "");
        rig.running("saving", "a", 4, asked + ", berth.dev/queued-at: '2000-01-01T00:00:00Z'", ownedBy("ReplicaSet"));
        rig.start();
        for (int year = 2001; year <= 2002; year++) {
            rig.running(
                    "victim" + year,
                    "a",
                    4,
                    PREEMPTED + ", berth.dev/queued-at: '" + year + "-01-01T00:00:00Z'",
                    ownedBy("ReplicaSet") + ", " + rig.beingDeleted());
        }
        Stream.of("new1", "new2", "new3").forEach(name -> rig.gated(name, 4, "", ownedBy("ReplicaSet"), ""));
        rig.pass(1);

        assertThat(rig.requests("PATCH .*/pods/new.*"))
                .satisfiesExactly(
                        first -> assertThat(first.body()).contains("2001-01-01", "victim2001"),
                        second -> assertThat(second.body()).contains("2002-01-01", "victim2002"));
    }

    @Test
    void noVictimIsAskedIfAnotherCannotBeEvicted() {
        preemptTwo();
        rig.answer("POST .*/two/eviction.*", 403);
        rig.answer(DRY_RUNS, 200);

        assertThat(rig.events).contains(OperatorEvent.EvictionRefused);
        assertThat(rig.sent).noneMatch(sent -> sent.body().contains("Preempted"));
    }

    @ParameterizedTest
    @ValueSource(ints = {429, 500})
    void aFailingServerOrAConflictOnlyDelaysAPreemption(int code) {
        preemptTwo();
        rig.answer(DRY_RUNS, code);
        rig.answer(DRY_RUNS, 200);
        rig.answer("PATCH .*/pods/two\\?.*", 409);

        assertThat(rig.events).contains(OperatorEvent.Preempting).doesNotContain(OperatorEvent.EvictionRefused);
        assertThat(rig.sent)
                .filteredOn(sent -> sent.body().contains("Preempted"))
                .extracting(sent -> sent.request().path().replaceAll(".*/|\\?.*", ""))
                .containsExactlyInAnyOrder("one", "two", "two");
    }

    @Test
    void aStoredNominationKeepsItsMemoryFromAnOlderPodAfterARestart() {
        rig.node("a", "nominations: [{workload: nominee, gpus: [{uuid: a-gpu, vramMiB: 10240}]}]");
        rig.gated("older", 10, "berth.dev/queued-at: '2000-01-01T00:00:00Z'", "", "");
        rig.gated("nominee", 10, "", "", "");
        rig.start();

        assertThat(rig.whyWaiting("nominee").reason()).isEqualTo(WaitReason.WaitingForAgent);
        assertThat(rig.whyWaiting("older").reason()).isEqualTo(WaitReason.InsufficientVram);
    }

    @Test
    void aDeploymentFailsOverFromADeadNodeByItself() {
        rig.node("dead", "", accepted("old", "dead", 10, ""));
        rig.cutOff("dead");
        rig.running(
                "old",
                "dead",
                10,
                "berth.dev/checkpoint-signal: USR1",
                ownedBy("ReplicaSet") + ", " + rig.beingDeleted());
        rig.start();
        rig.gated("new", 10, "", ownedBy("ReplicaSet"), "");
        rig.pass(1);
        assertThat(rig.whyWaiting("new").reason()).isEqualTo(WaitReason.WaitingForPredecessor);

        rig.pass(60);
        assertThat(rig.whyWaiting("new").reason()).isEqualTo(WaitReason.NoMatchingNode);
    }

    @Test
    void aVictimThatVanishesInAGapOfTheWatchStillHasItsReplacement() {
        rig.node("a", "");
        rig.running("victim", "a", 4, PREEMPTED, ownedBy("Job"));
        rig.start();
        rig.remove(new PodBuilder()
                .withNewMetadata()
                .withNamespace("ns")
                .withName("victim")
                .withUid("victim")
                .endMetadata()
                .build());
        rig.gated("new", 4, "", ownedBy("Job"), "");
        rig.pass(1);

        assertThat(rig.requests("PATCH .*/pods/new.*"))
                .singleElement()
                .matches(sent -> sent.body().contains("berth.dev/replaces\":\"victim\""));
    }

    @ParameterizedTest
    @CsvSource({
        "ns, ns/owner, Succeeded, true",
        "ns, ns/owner, Failed, false",
        "ns, ns/another, Succeeded, false",
        "other, ns/owner, Succeeded, false"
    })
    void aJobsNewPodDoesNotRunIfTheMirrorOfAGonePodShowsThatItsWorkHasSucceeded(
            String namespace, String slot, String state, boolean skipped) {
        rig.node("a", "");
        rig.put("batch/v1", "Job", "owner", "namespace: ns", "spec: {completions: 1}");
        rig.put(
                "berth.dev/v1",
                "GpuWorkload",
                "gone",
                "namespace: %s, labels: {berth.dev/mirror-of: gone}, annotations: {berth.dev/job-slot: %s}"
                        .formatted(namespace, slot),
                "spec: {vram: 4Gi}, status: {state: %s}".formatted(state));
        rig.gated("new", 4, "", ownedBy("Job"), "");
        rig.start();

        assertThat(rig.requests("PATCH .*/pods/new/status.*"))
                .filteredOn(sent -> sent.body().contains("AlreadyFinished"))
                .hasSize(skipped ? 1 : 0);
        assertThat(rig.nodeOf("new")).isEqualTo(skipped ? "" : "a");
    }

    @Test
    void aReplacementKeepsTheFailureCountOfItsIndex() {
        String index = "batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-index-failure-count: ";
        rig.node("a", "");
        rig.running("victim", "a", 4, PREEMPTED + ", " + index + "'2'", ownedBy("Job") + ", " + rig.beingDeleted());
        rig.start();
        rig.gated("new", 4, index + "'0'", ownedBy("Job"), "");
        rig.pass(1);

        assertThat(rig.requests("PATCH .*/pods/new.*"))
                .singleElement()
                .matches(sent -> sent.body().contains("job-index-failure-count\":\"2\""));
    }

    @Test
    void aDetachedPodWhoseJobWasDeletedIsAskedToLeave() {
        rig.node("a", "");
        rig.running(
                "orphan",
                "a",
                4,
                "berth.dev/checkpoint-signal: USR1, berth.dev/pending-checkpoint: '{\"id\":\"c\",\"cause\":\"CheckpointRequested\",\"detail\":\"\",\"jobFinalizerRemoved\":true}'",
                ownedBy("Node"));
        rig.start();

        assertThat(rig.requests("PATCH .*/pods/orphan.*"))
                .singleElement()
                .matches(sent -> sent.body().contains("Its Job has ended")
                        && !sent.body().contains(Names.JOB_FINALIZER));
    }

    @Test
    void aForgedOwnerLendsNoPriority() {
        rig.node("a", "", accepted("low", "a", 16, ""));
        rig.running("low", "a", 16, "berth.dev/preemptible: 'true'", "");
        rig.workload("owner", "state: Succeeded");
        rig.gated("forger", 16, "", ownedBy("MadeUp"), "");
        rig.start();

        assertThat(rig.whyWaiting("forger").reason()).isEqualTo(WaitReason.InsufficientVram);
    }

    private void preemptTwo() {
        rig.node("a", "", accepted("one", "a", 8, ""), accepted("two", "a", 8, ""));
        Stream.of("one", "two").forEach(name -> rig.running(name, "a", 8, "", ownedBy("ReplicaSet")));
        rig.gated("urgent", 16, "berth.dev/priority: '5'", "", "");
        rig.start();
    }
}
