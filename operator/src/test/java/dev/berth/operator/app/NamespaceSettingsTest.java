package dev.berth.operator.app;

import static dev.berth.operator.app.Rig.accepted;
import static dev.berth.operator.app.Rig.ownedBy;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.queue.WaitReason;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A pod of the namespace "ns" fills the GPU, and another pod wants it. */
class NamespaceSettingsTest {
    private static final String PERMITTED = "berth.dev/preempts-other-namespaces: 'true'";

    private final Rig rig = new Rig();

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            # The victim's Namespace                | the victim                                        | the claimant's spec | result
            ""                                      | ""                                                | ""            | Preempting
            berth.dev/default-priority: '5'         | ""                                                | ""            | InsufficientVram
            berth.dev/default-priority: '5'         | berth.dev/priority: '4'                           | ""            | Preempting
            berth.dev/default-preemptible: 'false'  | ""                                                | ""            | InsufficientVram
            berth.dev/default-preemptible: maybe    | ""                                                | ""            | InsufficientVram
            berth.dev/default-preemptible: 'false'  | berth.dev/preemptible: 'true'                     | ""            | Preempting
            ""                                      | berth.dev/adopted: 'true'                         | ""            | InsufficientVram
            ""                                      | berth.dev/adopted: 'true'                         | "priority: 5" | Preempting
            berth.dev/default-preemptible: 'true'   | berth.dev/adopted: 'true'                         | ""            | Preempting
            ""                                      | berth.dev/adopted: 'true', berth.dev/preemptible: 'true' | ""     | Preempting
            """)
    void theVictimAndItsNamespaceSayWhetherAPriorityOfFiveIsEnough(
            String namespace, String victim, String claimantSpec, WaitReason expected) {
        rig.namespace("ns", namespace);
        rig.namespace("other", PERMITTED);
        fillGpu(victim);
        rig.gatedIn("other", "claimant", 10, "berth.dev/priority: '5'", "", claimantSpec);
        rig.start();

        assertThat(rig.whyWaiting("claimant").reason()).isEqualTo(expected);
    }

    @Test
    void anEditOfEitherNamespaceCountsAtOnce() {
        rig.namespace("ns", "berth.dev/default-priority: '9'");
        rig.namespace("other", PERMITTED + ", berth.dev/default-priority: '5'");
        fillGpu("");
        rig.gatedIn("other", "claimant", 10, "", "", "");
        rig.start();
        assertThat(rig.whyWaiting("claimant").reason()).isEqualTo(WaitReason.InsufficientVram);

        rig.namespace("ns", "");
        rig.pass(1);
        assertThat(rig.whyWaiting("claimant").reason()).isEqualTo(WaitReason.Preempting);

        rig.namespace("other", "berth.dev/preempts-other-namespaces: 'yes', berth.dev/default-priority: '5'");
        rig.pass(1);
        assertThat(rig.whyWaiting("claimant").reason()).isEqualTo(WaitReason.InsufficientVram);
    }

    @Test
    void theRequestOnAVictimDoesNotNameAnotherNamespace() {
        rig.namespace("secret", PERMITTED);
        fillGpu("berth.dev/checkpoint-signal: USR1");
        rig.gatedIn("secret", "claimant", 10, "berth.dev/priority: '5'", "", "");
        rig.start();
        rig.answer(".*dryRun=All", 200);

        assertThat(rig.requests("PATCH .*/pods/victim.*"))
                .anyMatch(sent -> sent.body().contains("Preempted"))
                .noneMatch(sent -> sent.body().contains("secret") || sent.body().contains("claimant"));
    }

    @Test
    void aStatusCountsTheWaitersOfOtherNamespacesButNotThoseThatNoGpuFits() {
        fillGpu("");
        rig.gatedIn("other", "huge", 99, "berth.dev/priority: '20'", "", "");
        rig.gatedIn("other", "ahead", 10, "berth.dev/priority: '10'", "", "");
        rig.gatedIn("other", "behind", 10, "berth.dev/priority: '1'", "", "");
        rig.gated("own", 10, "", ownedBy("GpuWorkload"), "preemptionPolicy: Never");
        rig.start();
        rig.workload("owner", "state: Queued, podName: own, podUid: own");
        rig.pass(1);

        assertThat(rig.requests("PUT .*/gpuworkloads/owner/status.*"))
                .singleElement()
                .matches(sent -> sent.body().contains("\"queuePosition\":2,"));
    }

    private void fillGpu(String annotations) {
        String grant = accepted("victim", "a", 10, "");
        rig.node("a", "grants: [" + grant + "]", grant);
        rig.running("victim", "a", 10, annotations, ownedBy("ReplicaSet"));
    }
}
