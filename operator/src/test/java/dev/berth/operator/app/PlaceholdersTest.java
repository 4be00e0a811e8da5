package dev.berth.operator.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.autoscaling.Autoscaler;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.queue.WaitReason;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PlaceholdersTest {
    private static final String SMALL = "node.kubernetes.io/instance-type: small";

    private final AutoscalingRig cluster = new AutoscalingRig();
    private final Rig rig = cluster.rig;
    private int pods;

    @Test
    void fromZeroOneNodeIsAskedForAndShowsHowManyMoreAreNeeded() {
        submit(7, 8, "");
        cluster.pass(1);
        assertThat(cluster.placeholders()).singleElement().satisfies(pod -> {
            assertThat(pod.getStatus().getConditions().getFirst().getReason()).isEqualTo("Unschedulable");
            assertThat(pod.getSpec().getNodeSelector()).containsOnlyKeys("gpu");
        });

        cluster.join("a", "");
        cluster.pass(1);
        assertThat(rules())
                .as("the placeholder fits the node that is starting")
                .containsExactly("kubernetes.io/hostname Exists []");

        cluster.node("a", 1, 16, "");
        cluster.pass(1);
        assertThat(cluster.placeholders()).as("for five halves of a GPU").hasSize(3);
        assertThat(rules()).containsExactly("kubernetes.io/hostname NotIn [a]");
        assertThat(cluster.writes)
                .containsSubsequence("POST", "DELETE", "POST")
                .doesNotContainSequence("POST", "DELETE");
    }

    @ParameterizedTest
    @CsvSource({"8, 16, 0, 2", "33, 4, 0, 3", "4, 1, 3, 2"})
    void podsAreCountedOntoNodesByMemoryAndCpu(int waiters, int gib, int cpus, int nodes) {
        fullNode(4);
        submit(waiters, gib, "containers: [{name: a, resources: {requests: {cpu: %d}}}]".formatted(cpus));
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(nodes);
    }

    @Test
    void podsThatShareAHostPortGetANodeEach() {
        fullNode(4);
        submit(3, 1, "containers: [{name: a, ports: [{hostPort: 80}]}]");
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(3);
    }

    @Test
    void aPlaceholderRepeatsWhatThePodAsksOfItsNode() {
        submit(
                1,
                8,
                "nodeSelector: {zone: b}, tolerations: [{key: spot, operator: Exists}], containers: [{name: a, resources: {requests: {cpu: 2, nvidia.com/gpu: 0}}}]");
        cluster.pass(1);
        PodSpec spec = cluster.placeholders().getFirst().getSpec();
        assertThat(rules()).contains("zone In [b]");
        assertThat(spec.getTolerations()).extracting("key").containsExactly("spot");
        assertThat(spec.getContainers().getFirst().getResources().getRequests())
                .isEqualTo(Map.of("cpu", new Quantity("2")));
    }

    @Test
    void karpenterIsToldNoHostNameButHowManyGpusAreNeeded() {
        cluster.autoscaler = Autoscaler.KARPENTER;
        fullNode(1);
        rig.gated("wide", 40, "berth.dev/gpus: '4'", "", "");
        cluster.pass(1);
        assertThat(rules())
                .containsExactly("node.kubernetes.io/instance-type NotIn [small]", "berth.dev/started DoesNotExist []");
        assertThat(cluster.node("full").getMetadata().getLabels()).containsKey("berth.dev/started");
        assertThat(cluster.placeholders()
                        .getFirst()
                        .getSpec()
                        .getAffinity()
                        .getNodeAffinity()
                        .getPreferredDuringSchedulingIgnoredDuringExecution()
                        .getFirst()
                        .getPreference()
                        .getMatchExpressions())
                .flatExtracting(NodeSelectorRequirement::getValues)
                .containsExactly("3", "40959");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "nodeSelector: {kubernetes.io/hostname: full}",
                "priority: -11",
                "volumes: [{name: v, persistentVolumeClaim: {claimName: missing}}]"
            })
    void aPodThatANewNodeWouldNotHelpAsksForNone(String spec) {
        fullNode(1);
        submit(1, 8, spec);
        cluster.pass(1);
        assertThat(cluster.placeholders()).isEmpty();
    }

    @Test
    void waitersTogetherStayWithinTheNamespacesQuota() {
        rig.namespace("ns", "berth.dev/vram-quota: 48Gi");
        fullNode(1);
        submit(10, 16, "");
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(2);
        rig.namespace("ns", "berth.dev/vram-quota: 16Gi");
        cluster.pass(1);
        assertThat(cluster.placeholders()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"limit: 3, 2", "limit: 1, 0", "'models: {H100: {limit: 0}}', 5"})
    void waitersTogetherStayWithinTheirQueuesLimit(String limit, int nodes) {
        queue("ns", "namespaces: [ns], " + limit);
        fullNode(1);
        submit(10, 8, "");
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(nodes);
    }

    @Test
    void twoQueuesShareTheLimitOfTheirParent() {
        rig.put("berth.dev/v1", "GpuQueue", "parent", "", "spec: {limit: 4}");
        queue("ns", "namespaces: [ns], parent: parent");
        queue("other", "namespaces: [other], parent: parent");
        fullNode(1);
        submit(2, 16, "");
        List.of("x", "y").forEach(name -> rig.gatedIn("other", name, 16, "", "", ""));
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(3);
    }

    @ParameterizedTest
    @ValueSource(strings = {"limit: 0", "models: {H100: {limit: 0}}"})
    void aPodPastItsLimitAsksForNothingFromZeroEither(String limit) {
        queue("ns", "namespaces: [ns], " + limit);
        rig.gated("pod", 8, "berth.dev/gpu-models: H100", "", "");
        cluster.pass(1);
        assertThat(rig.whyWaiting("pod").reason()).isEqualTo(WaitReason.NoCardFits);
        assertThat(cluster.placeholders()).isEmpty();
    }

    @Test
    void aGangAsksForWhatItLacksOnceItIsComplete() {
        cluster.node("a", 1, 16, "");
        gang("first", 3, 2);
        cluster.pass(1);
        assertThat(cluster.placeholders()).isEmpty();
        gang("first", 3, 3);
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(2);
        cluster.node("b", 1, 16, "");
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(1);
    }

    @Test
    void aGangWithATopologyAsksForNodesInOneDomain() {
        IntStream.range(0, 3)
                .forEach(i -> rig.gated(
                        "g" + i, 16, "berth.dev/gang: g, berth.dev/gang-size: '3', berth.dev/topology: zone", "", ""));
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(1);

        cluster.node("a", 1, 16, "zone: east");
        cluster.node("b", 1, 16, "zone: east");
        cluster.node("c", 1, 16, "zone: west");
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(1);
        assertThat(rules()).contains("zone In [east]");
    }

    @Test
    void aNodeOfAnotherTeamsTaintedPoolCountsAgainstNoPod() {
        submit(1, 8, "");
        cluster.pass(1);
        cluster.node("theirs", 1, 16, "");
        cluster.patchNode("theirs", "spec: {taints: [{key: team, effect: NoSchedule}]}");
        cluster.pass(1);
        cluster.pass(1);

        assertThat(cluster.placeholders()).hasSize(1);
        assertThat(cluster.events).doesNotContain(OperatorEvent.ScaleUpFailed);
    }

    @Test
    void aGangThatIsPartlyPastItsLimitAsksForNothing() {
        queue("ns", "namespaces: [ns], limit: 6");
        fullNode(1);
        gang("first", 3, 3);
        gang("second", 3, 3);
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(3);
    }

    @Test
    void aPodGivesUpAfterThreeNodesThatCannotHoldIt() {
        submit(1, 40, "");
        cluster.pass(1);
        for (int pause : List.of(60, 600, 3600)) {
            assertThat(cluster.placeholders()).hasSize(1);
            cluster.node("n" + pause, 1, 16, "");
            cluster.pass(1);
            cluster.pass(pause - 5);
            assertThat(cluster.placeholders()).isEmpty();
            cluster.pass(10);
        }
        assertThat(cluster.placeholders()).isEmpty();
        assertThat(cluster.events)
                .filteredOn(OperatorEvent.ScaleUpFailed::equals)
                .hasSize(3);
    }

    @Test
    void anInstanceTypeThatIsTooSmallIsRememberedAfterItsNodeHasGone() {
        cluster.node("a", 1, 16, SMALL);
        cluster.pass(1);
        cluster.removeNode("a");
        submit(1, 40, "");
        cluster.pass(1);
        assertThat(rules()).contains("node.kubernetes.io/instance-type NotIn [small]");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aNodeThatNeverStartsCountsAsAFailure(boolean removed) {
        submit(1, 8, "");
        cluster.pass(1);
        cluster.join("a", "");
        cluster.pass(1);
        cluster.pass(590);
        assertThat(cluster.placeholders()).hasSize(1);
        if (removed) {
            cluster.removeNode("a");
        }
        cluster.pass(removed ? 1 : 20);
        assertThat(cluster.placeholders()).isEmpty();
    }

    @Test
    void aNodeThatKeepsThePodOffThoughItIsEmptyIsNotBoughtAgain() {
        cluster.node("a", 1, 16, "");
        submit(
                1,
                8,
                "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: absent}}}]}}");
        cluster.pass(1);
        assertThat(rig.whyWaiting("pod-0").reason()).isEqualTo(WaitReason.NoMatchingNode);
        assertThat(cluster.placeholders()).isEmpty();
    }

    @Test
    void oneKindOfPodLeavesPlaceholdersForOthers() {
        fullNode(1);
        submit(150, 16, "");
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(100);
        submit(150, 16, "tolerations: [{key: a, operator: Exists}]");
        submit(150, 16, "tolerations: [{key: b, operator: Exists}]");
        cluster.pass(1);
        assertThat(cluster.placeholders()).hasSize(200);
    }

    @Test
    void aSteadyQueueCostsNoWritesAndARestartKeepsItsPlaceholders() {
        fullNode(1);
        submit(2, 16, "");
        cluster.pass(1);
        cluster.writes.clear();
        cluster.pass(2);
        assertThat(cluster.writes).isEmpty();
        cluster.restart();
        cluster.pass(1);
        assertThat(cluster.writes).containsOnly("PATCH");

        cluster.restart();
        cluster.autoscaler = Autoscaler.NONE;
        cluster.pass(1);
        assertThat(cluster.placeholders()).isEmpty();
        assertThat(cluster.node("full").getMetadata().getAnnotations()).isEmpty();
    }

    @Test
    void aRefusedPlaceholderIsReportedAndTriedAgainLater() {
        cluster.refusesPods = true;
        submit(1, 8, "");
        cluster.pass(1);
        cluster.refusesPods = false;
        cluster.pass(2);
        assertThat(cluster.writes).containsExactly("POST");
        cluster.pass(30);
        assertThat(cluster.events).containsExactly(OperatorEvent.ScaleUpFailed, OperatorEvent.NodeRequested);
    }

    @Test
    void withNoAutoscalerNothingIsWritten() {
        cluster.autoscaler = Autoscaler.NONE;
        fullNode(1);
        submit(2, 16, "");
        cluster.pass(1);
        assertThat(cluster.writes).isEmpty();
    }

    private void fullNode(int gpus) {
        cluster.node("full", gpus, 16, SMALL);
        rig.gated("filler", 16, "berth.dev/gpus: '%d'".formatted(gpus), "", "");
        cluster.pass(1);
    }

    private void queue(String namespace, String spec) {
        rig.namespace(namespace, "");
        rig.put("berth.dev/v1", "GpuQueue", "queue-of-" + namespace, "", "spec: {%s}".formatted(spec));
    }

    private void gang(String name, int size, int present) {
        IntStream.range(0, present)
                .forEach(i -> rig.gated(
                        name + i, 16, "berth.dev/gang: %s, berth.dev/gang-size: '%d'".formatted(name, size), "", ""));
    }

    private void submit(int count, int gib, String spec) {
        IntStream.range(0, count).forEach(_ -> rig.gated("pod-" + pods++, gib, "", "", spec));
    }

    /** The required node affinity of the first placeholder. */
    private List<String> rules() {
        Pod pod = cluster.placeholders().getFirst();
        return pod
                .getSpec()
                .getAffinity()
                .getNodeAffinity()
                .getRequiredDuringSchedulingIgnoredDuringExecution()
                .getNodeSelectorTerms()
                .getFirst()
                .getMatchExpressions()
                .stream()
                .map(rule -> rule.getKey() + " " + rule.getOperator() + " " + rule.getValues())
                .toList();
    }
}
