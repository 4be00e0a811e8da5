package dev.berth.operator.grants;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.CheckpointReport;
import dev.berth.api.Displacement;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.Pin;
import dev.berth.api.PodMark;
import dev.berth.api.PodRef;
import dev.berth.operator.cluster.PodReader;
import dev.berth.operator.planning.WaitReason;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.story.OwnStory;
import dev.berth.operator.story.Sighting;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The races of a grant's life, which a running cluster seldom shows. */
class RoundTest extends OneCard {
    @Test
    void theGateIsLiftedOnlyOnAnAcceptanceFromThisBoot() {
        gated("p", 0, Map.of());
        grants.add(grant("p", 0));
        answers.add(answer("p", "an earlier boot", true, null));
        assertThat(decide().actions()).isEmpty();

        answers.set(0, answer("p", "boot", true, null));
        assertThat(only(Action.PinPod.class).pin()).isEqualTo(new Pin("grant-p", "n", TEN_GI));
    }

    @Test
    void anUnansweredGrantIsWithdrawnOnThePodBeforeItLeavesTheSpec() {
        gated("p", 0, Map.of());
        grants.add(grant("p", 0));
        answeredGeneration = 0;
        assertThat(decide().actions()).isEmpty();
        now = now.plusSeconds(11);
        assertThat(only(Action.Withdraw.class).pod().ref().name()).isEqualTo("p");

        gated("p", 0, Map.of(PodMark.GRANT_EPOCH.key(), "1"));
        answers.add(answer("p", "boot", true, null));
        assertThat(only(Action.WriteNode.class).spec().grants())
                .as("a late acceptance lifts nothing")
                .isEmpty();
    }

    @Test
    void aRefusedPodIsProposedAgainUnderANewId() {
        gated("p", 0, Map.of());
        grants.add(grant("p", 0));
        answers.add(answer("p", "boot", false, null));

        assertThat(only(Action.WriteNode.class).spec().grants())
                .extracting(Grant::id)
                .containsExactly("new");
    }

    @Test
    void aGrantWhosePodIsNotInTheCacheIsDroppedOnlyAfterALookUp() {
        grants.add(grant("p", 0));

        assertThat(only(Action.WriteNode.class).missing()).containsExactly(ref("p"));
    }

    @Test
    void anEndedPodsMemoryStaysBookedUntilTheAgentLetsGo() {
        answers.add(answer("gone", "boot", true, null));
        gated("p", 0, Map.of());
        assertThat(decide().waits().get("p").reason()).isEqualTo(WaitReason.WaitingForRelease);

        answers.clear();
        assertThat(only(Action.WriteNode.class).spec().grants()).hasSize(1);
    }

    @Test
    void aLostGpuNodeIsCreatedWithItsPodsGrantsAndNoOthers() {
        pinned("unbound", Map.of());
        gated("p", 0, Map.of("berth.dev/vram", "1Gi"));
        gpuNodeExists = false;

        assertThat(only(Action.WriteNode.class).spec().grants())
                .containsExactly(new Grant("grant-unbound", ref("unbound"), TEN_GI, false, 0, true));
    }

    @Test
    void aVictimIsEvictedOnlyOnceItHasBeenSignalledAndItsWorkloadKnows() {
        running("low", Map.of(), null);
        gated("high", 5, Map.of());
        Displacement record = only(Action.Preempt.class).victims().getFirst().record();
        assertThat(record.deadline()).isEqualTo(now.plusSeconds(30).toEpochMilli());
        Map<String, String> asked = Map.of(PodMark.DISPLACEMENT.key(), record.toJson());

        running("low", asked, null);
        decide();
        now = now.plusSeconds(31);
        assertThat(decide().actions()).as("the agent has not sent the signal").isEmpty();

        running("low", asked, new CheckpointReport(record.id(), CheckpointReport.State.Signalled, now.toString()));
        assertThat(decide().actions()).as("the grace runs from the signal").isEmpty();

        running("low", asked, new CheckpointReport(record.id(), CheckpointReport.State.Acknowledged, now.toString()));
        assertThat(only(Action.Remove.class).byEviction()).isTrue();
    }

    @Test
    void aLateRefusalOfTheEvictionCallsThePreemptionOff() {
        Displacement record = new Displacement(
                "d", DisruptionCause.Preempted, "", now.plusSeconds(30).toEpochMilli(), false, false);
        running("low", Map.of(PodMark.DISPLACEMENT.key(), record.toJson()), null);
        gated("high", 5, Map.of());
        memory.protect("low", now.plusSeconds(10));

        assertThat(only(Action.CallOff.class).record().cancelled()).isTrue();
        assertThat(decide().waits().get("high").reason()).isEqualTo(WaitReason.DisruptionBudget);
    }

    @Test
    void nothingPassesAWorkloadWhoseNextPodIsAboutToBeCreated() {
        workload("w");
        gated("p", 0, Map.of());
        assertThat(decide().actions()).isEmpty();

        now = now.plusSeconds(11);
        assertThat(only(Action.WriteNode.class).spec().grants()).hasSize(1);
    }

    @Test
    void aPodDeletedByForceIsGivenTimeToEndThoughItsAgentIsSilent() {
        workload("w");
        answers.add(new GrantAnswer(
                "g",
                "boot",
                new PodRef("ns", "old", "old", "w"),
                true,
                null,
                List.of(new GrantAnswer.Use("GPU", 10240, 10240)),
                false,
                null,
                null));
        gatedUnder("GpuWorkload", "w", "new", 0);
        spareNode = true;
        answeredGeneration = 0;
        decide();
        now = now.plusSeconds(11);
        assertThat(decide().actions()).isEmpty();

        now = now.plusSeconds(5);
        assertThat(only(Action.WriteNode.class).node().facts().name()).isEqualTo("spare");
    }

    @Test
    void workThatCouldNotBeBoundPreemptsNobodyForLongerEachTime() {
        running("low", Map.of(), null);
        gatedUnder("Job", "job", "high", 5);
        only(Action.Preempt.class);

        Stream.of("first", "first", "second").forEach(pod -> memory.couldNotBind("job", pod));

        now = now.plusSeconds(119);
        assertThat(decide().actions()).isEmpty();
        now = now.plusSeconds(2);
        only(Action.Preempt.class);
    }

    @Test
    void aWorkloadWhosePodExitsZeroAsItsNodeShutsDownIsQueuedAgain() {
        PodRecord stopped = PodReader.read(pod("p", new Pin("g", "n", TEN_GI).annotations())
                .withNewStatus()
                .withPhase("Succeeded")
                .addNewCondition()
                .withType("DisruptionTarget")
                .withStatus("True")
                .endCondition()
                .endStatus()
                .build());
        OwnStory.Ask ask = new OwnStory.Ask("w", "w", 1, Map.of(), false, "hash", Optional.empty());

        OwnStory.Step step = OwnStory.next(
                ask,
                GpuWorkloadStatus.NONE,
                Optional.of(new Sighting(stopped, Optional.empty(), Optional.empty())),
                now);

        assertThat(step.then()).isEqualTo(OwnStory.Then.CREATE_POD);
    }
}
