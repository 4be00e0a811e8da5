package dev.berth.operator.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.cache.MinDomains;
import dev.berth.operator.queue.WaitReason;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

/** From manifests to the node of a pod's grant. Nodes a and b are in zone 1, and c in zone 2. Each has 8 CPUs. */
class PlacementTest {
    private static final String WEB = "labels: {app: web}";
    private static final String PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution";
    private static final String SPREAD =
            "topologySpreadConstraints: [{maxSkew: 1, topologyKey: %s, whenUnsatisfiable: %s, labelSelector: {matchLabels: {app: web}}}]";

    private final Rig rig = new Rig();

    @BeforeEach
    void addNodes() {
        for (String name : List.of("a", "b", "c")) {
            rig.node(name, "");
            node(name, "");
        }
        rig.start();
    }

    @Nested
    class Preferences {
        @Test
        void theHeaviestNodeAffinityThatHasRoomWinsOverPacking() {
            assertThat(place("first", 2, "nodeSelector: {host: a}")).isEqualTo("a");
            String wish =
                    "affinity: {nodeAffinity: {%s: [%s, %s]}}".formatted(PREFERRED, prefers("c", 50), prefers("b", 10));

            assertThat(Stream.of("one", "two", "three").map(name -> place(name, 10, wish)))
                    .containsExactly("c", "b", "a");
        }

        @Test
        void packingDecidesBetweenNodesThatAreEquallyPreferred() {
            place("fullest", 8, "nodeSelector: {host: c}");
            place("fuller", 4, "nodeSelector: {host: b}");

            assertThat(place("pod", 2, "affinity: {nodeAffinity: {%s: [%s]}}".formatted(PREFERRED, prefers("a, b", 1))))
                    .isEqualTo("b");
            assertThat(place("indifferent", 2, "")).isEqualTo("c");
        }

        @Test
        void aSoftlyTaintedNodeIsUsedLastUnlessThePodToleratesIt() {
            place("first", 2, "nodeSelector: {host: a}");
            node("a", "taints: [{key: spot, effect: PreferNoSchedule}]");

            assertThat(place("tolerant", 2, "tolerations: [{key: spot, operator: Exists}]"))
                    .isEqualTo("a");
            assertThat(Stream.of("one", "two").map(name -> place(name, 10, ""))).containsExactlyInAnyOrder("b", "c");
            assertThat(place("three", 10, "")).isEqualTo("a");
        }

        @Test
        void softAntiAffinityKeepsReplicasApartEvenWhenTheyArriveTogether() {
            assertThat(replicas(4, "", "affinity: {podAntiAffinity: {%s}}".formatted(nearWeb("host"))))
                    .contains("a", "b", "c")
                    .doesNotContain("");
        }

        @Test
        void softAffinityCountsInBothDirections() {
            place("first", 8, "nodeSelector: {host: a}");
            plain("cache", "c", "affinity: {podAffinity: {%s}}".formatted(nearWeb("host")), "");

            assertThat(replicas(1, "", "")).containsExactly("c");
            assertThat(place("follower", 2, "affinity: {podAffinity: {%s}}".formatted(nearWeb("zone"))))
                    .isEqualTo("c");
        }

        @Test
        void softSpreadEvensTheZonesOut() {
            assertThat(replicas(4, "", SPREAD.formatted("zone", "ScheduleAnyway")))
                    .filteredOn("c"::equals)
                    .hasSize(2);
        }

        @Test
        void minDomainsHoldsFromItsAnnotation() {
            assertThat(replicas(3, MinDomains.ANNOTATION + ": 'zone=3'", SPREAD.formatted("zone", "DoNotSchedule")))
                    .containsOnlyOnce("c", "");
        }

        private static String prefers(String hosts, int weight) {
            return "{weight: %d, preference: {matchExpressions: [{key: host, operator: In, values: [%s]}]}}"
                    .formatted(weight, hosts);
        }

        private static String nearWeb(String key) {
            return "%s: [{weight: 1, podAffinityTerm: {topologyKey: %s, labelSelector: {matchLabels: {app: web}}}}]"
                    .formatted(PREFERRED, key);
        }
    }

    @Nested
    class CpuPreemption {
        @Test
        void theNodeWithTheLeastImportantVictimsIsTaken() {
            plain("on-a", "a", cpu(8, 5), "");
            plain("on-b", "b", cpu(8, -10), "");
            plain("on-c", "c", cpu(8, 100), "");

            assertThat(Stream.of("one", "two", "three").map(name -> place(name, 2, cpu(6, 100))))
                    .containsExactly("b", "a", "");
            assertThat(rig.whyWaiting("three").reason()).isEqualTo(WaitReason.NoMatchingNode);
        }

        @Test
        void nobodyIsPreemptedWhileAnotherNodeHasRoom() {
            plain("on-a", "a", cpu(8, -10), "");
            plain("on-b", "b", cpu(8, -10), "");

            assertThat(place("urgent", 2, cpu(4, 100))).isEqualTo("c");
        }

        @Test
        void onlyAPriorityClassThatMayPreemptDoesIt() {
            plain("filler", "a", cpu(8, 0), "");
            rig.gated("typed", 2, "berth.dev/priority: '900'", "", onA(cpu(4, 0)));

            assertThat(place("polite", 2, onA(cpu(4, 100)) + ", preemptionPolicy: Never"))
                    .isEmpty();
            assertThat(rig.nodeOf("typed")).isEmpty();
            assertThat(place("urgent", 2, onA(cpu(4, 100)))).isEqualTo("a");
        }

        @Test
        void aHostPortIsFreedLikeCpu() {
            String port = "priority: %d, containers: [{name: main, ports: [{hostPort: 80}]}]";
            plain("filler", "a", port.formatted(0), "");

            assertThat(place("urgent", 2, onA(port.formatted(100)))).isEqualTo("a");
        }

        @Test
        void kubeSchedulerIsNotLeftToChooseOneOfBerthsPods() {
            gpuPod(false);
            plain("filler", "a", cpu(4, 0), "startTime: '2026-01-01T10:00:00Z'");

            assertThat(place("urgent", 2, onA(cpu(4, 100)))).isEmpty();

            plain("filler", "a", cpu(4, 0), "startTime: '2026-01-01T11:30:00Z'");
            rig.pass(1);
            assertThat(rig.nodeOf("urgent")).isEqualTo("a");
        }

        @Test
        void berthPreemptsItsOwnPodAndKubeSchedulerTheRest() {
            gpuPod(true);
            plain("filler", "a", cpu(4, -10), "");

            place("urgent", 12, onA(cpu(8, 100)));

            assertThat(rig.whyWaiting("urgent").reason()).isEqualTo(WaitReason.Preempting);
        }

        @Test
        void roomThatKubeSchedulerKeepsForAnotherPodGoesOnlyToAHigherClass() {
            String nominee = "spec: {%s}, status: {nominatedNodeName: a}".formatted(cpu(8, 100));
            rig.put("v1", "Pod", "nominee", "namespace: ns", nominee);

            assertThat(place("equal", 2, onA(cpu(4, 100)))).isEmpty();
            assertThat(place("higher", 2, onA(cpu(4, 200)))).isEqualTo("a");
        }

        /** It has 8Gi and 4 CPUs on node a, and started at 11:00. */
        private void gpuPod(boolean preemptible) {
            rig.put(
                    "v1",
                    "Pod",
                    "train",
                    "namespace: ns, annotations: {berth.dev/vram: 8Gi, berth.dev/preemptible: '%s', berth.dev/grant-id: train, berth.dev/assigned-node: a, berth.dev/assigned-gpus: a-gpu, berth.dev/assigned-mib: '8192'}"
                            .formatted(preemptible),
                    "spec: {nodeName: a, %s}, status: {phase: Running, startTime: '2026-01-01T11:00:00Z'}"
                            .formatted(cpu(4, 0)));
        }

        private static String onA(String spec) {
            return "nodeSelector: {host: a}, " + spec;
        }

        private static String cpu(int cpus, int priority) {
            return "priority: %d, containers: [{name: main, resources: {requests: {cpu: %d}}}]"
                    .formatted(priority, cpus);
        }
    }

    @Nested
    class Volumes {
        @BeforeEach
        void addClasses() {
            String rest = "provisioner: %s, volumeBindingMode: WaitForFirstConsumer";
            rig.put("storage.k8s.io/v1", "StorageClass", "local", "", rest.formatted("kubernetes.io/no-provisioner"));
            rig.put("storage.k8s.io/v1", "StorageClass", "csi", "", rest.formatted("disks"));
        }

        @Test
        void podsThatArriveTogetherGetALocalVolumeEachAndTheLastWaitsForANewOne() {
            volume("small", "a", "1Gi");
            volume("on-b", "b", "10Gi");
            volume("on-c", "c", "20Gi");
            List<String> pods = List.of("p1", "p2", "p3");
            pods.forEach(name -> rig.gated(name, 2, "", "", claim(name, "local")));
            rig.pass(1);

            assertThat(pods).map(rig::nodeOf).containsExactlyInAnyOrder("b", "c", "");
            assertThat(rig.whyWaiting("p3").reason()).isEqualTo(WaitReason.NoMatchingNode);

            volume("new", "a", "5Gi");
            rig.pass(1);
            assertThat(rig.nodeOf("p3")).isEqualTo("a");
        }

        @Test
        void podsThatShareAnUnboundClaimGoToOneNodeAndHoldNobodyElseUp() {
            String shared = claim("shared", "csi");
            rig.gated("p1", 10, "", "", shared);
            rig.gated("p2", 10, "", "", shared);
            rig.gated("p3", 10, "", "", claim("own", "csi"));
            rig.pass(1);
            String node = rig.nodeOf("p1");

            claim("shared", "csi", "annotations: {volume.kubernetes.io/selected-node: " + node + "}");
            rig.pass(1);

            assertThat(rig.nodeOf("p2")).isEmpty();
            assertThat(rig.nodeOf("p3")).isNotIn("", node);
        }

        @Test
        void aPodWaitsUntilItsDriverReportsCapacity() {
            rig.put("storage.k8s.io/v1", "CSIDriver", "disks", "", "spec: {storageCapacity: true}");
            String capacity = "storageClassName: csi, capacity: %s, nodeTopology: {matchLabels: {host: b}}";
            rig.put("storage.k8s.io/v1", "CSIStorageCapacity", "b", "namespace: ns", capacity.formatted("1Gi"));
            assertThat(place("pod", 2, claim("data", "csi"))).isEmpty();

            rig.put("storage.k8s.io/v1", "CSIStorageCapacity", "b", "namespace: ns", capacity.formatted("5Gi"));
            rig.pass(1);
            assertThat(rig.nodeOf("pod")).isEqualTo("b");
        }

        @Test
        void aPodWaitsUntilItsNodeCanAttachAnotherVolume() {
            String limit = "spec: {drivers: [{name: disks, allocatable: {count: %d}}]}";
            rig.put("storage.k8s.io/v1", "CSINode", "a", "", limit.formatted(1));
            plain("db", "a", claim("db", "csi"), "");
            assertThat(place("pod", 2, "nodeSelector: {host: a}, " + claim("data", "csi")))
                    .isEmpty();

            rig.put("storage.k8s.io/v1", "CSINode", "a", "", limit.formatted(2));
            rig.pass(1);
            assertThat(rig.nodeOf("pod")).isEqualTo("a");
        }

        private void volume(String name, String host, String size) {
            rig.put(
                    "v1",
                    "PersistentVolume",
                    name,
                    "",
                    "spec: {storageClassName: local, accessModes: [ReadWriteOnce], capacity: {storage: %s}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [%s]}]}]}}}, status: {phase: Available}"
                            .formatted(size, host));
        }

        /** Creates a claim of 5Gi, and returns the part of a pod's spec that uses it. */
        private String claim(String name, String storageClass, String... metadata) {
            rig.put(
                    "v1",
                    "PersistentVolumeClaim",
                    name,
                    "namespace: ns, " + String.join(", ", metadata),
                    "spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}"
                            .formatted(storageClass));
            return "volumes: [{name: data, persistentVolumeClaim: {claimName: " + name + "}}]";
        }
    }

    /** Returns the node of the pod's grant, which is empty if it waits. */
    private String place(String name, int gib, String spec) {
        rig.gated(name, gib, "", "", spec);
        rig.pass(1);
        return rig.nodeOf(name);
    }

    private List<String> replicas(int count, String annotations, String spec) {
        List<String> names =
                Stream.of("web-1", "web-2", "web-3", "web-4").limit(count).toList();
        names.forEach(name -> rig.gated(name, 2, annotations, WEB, spec));
        rig.pass(1);
        return names.stream().map(rig::nodeOf).toList();
    }

    private void plain(String name, String node, String spec, String status) {
        rig.put(
                "v1",
                "Pod",
                name,
                "namespace: ns",
                "spec: {nodeName: %s, %s}, status: {%s}".formatted(node, spec, status));
    }

    private void node(String name, String spec) {
        rig.put(
                "v1",
                "Node",
                name,
                "labels: {host: %s, zone: '%d'}".formatted(name, name.equals("c") ? 2 : 1),
                "spec: {%s}, status: {allocatable: {cpu: 8, pods: 100}}".formatted(spec));
    }
}
