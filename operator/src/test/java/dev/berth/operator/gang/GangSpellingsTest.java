package dev.berth.operator.gang;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GangSpellingsTest {
    private static final String GPU = "{metadata: {annotations: {berth.dev/gpus: '1'}}}";
    private static final String CPU = "{spec: {containers: [{name: c}]}}";
    private static final String LIMIT = "{spec: {containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}";
    private static final String JOB_SET =
            "jobset.sigs.k8s.io/jobset-name: g, jobset.sigs.k8s.io/jobset-uid: u, jobset.sigs.k8s.io/replicatedjob-name: ";
    private static final String KUBEFLOW = "training.kubeflow.org/job-name: g, training.kubeflow.org/operator-name: ";
    private static final String LWS =
            "leaderworkerset.sigs.k8s.io/name: g, leaderworkerset.sigs.k8s.io/group-index: '%d', leaderworkerset.sigs.k8s.io/worker-index: '%d'";
    private static final String LWS_SIZE = "leaderworkerset.sigs.k8s.io/size: '4'";

    private final GangSources cluster = new GangSources();

    @Test
    void aPlainJobIsAGangOnlyIfItSaysSoAndBerthsAnnotationWins() {
        cluster.gated("plain", "job", "", "");
        cluster.gated("alone", "job", JOB_SET + "a", "berth.dev/gang-size: '1'");
        cluster.gated(
                "stated",
                "job",
                JOB_SET + "a",
                "berth.dev/gang-size: '5', batch.kubernetes.io/job-completion-index: '3'");
        cluster.gated("named", "job", "", "berth.dev/gang-size: '2', berth.dev/gang: g");
        cluster.gated("joined", "other", "", "berth.dev/gang-size: '3', berth.dev/gang: g");

        assertThat(List.of("plain", "alone"))
                .allMatch(pod -> cluster.cache.gpuPod(pod).orElseThrow().gang().isEmpty());
        assertThat(cluster.gpuPods("stated")).isEqualTo(5);
        assertThat(cluster.gangOf("stated").rank()).isEqualTo(3);
        assertThat(cluster.gpuPods("named")).isEqualTo(3);
        assertThat(cluster.requests).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            ""                                           | ""                                    | 7 | 7
            startupPolicy: {startupPolicyOrder: InOrder} | ""                                    | 1 | 7
            ""                                           | dependsOn: [{name: a, status: Ready}] | 1 | 7
            """)
    void aJobSetCountsTheGpuPodsOfTheStagesThatExist(String policy, String dependency, int first, int then) {
        serve("jobset.x-k8s.io/v1alpha2", "jobsets", """
                spec: {replicatedJobs: [
                  {name: a, template: {spec: {template: %s}}},
                  {name: b, replicas: 2, template: {spec: {parallelism: 5, completions: 3, template: %1$s}}, %s},
                  {name: c, replicas: 9, template: {spec: {template: %s}}}], %s}""".formatted(GPU, dependency, CPU, policy));
        cluster.gated("a", "job-a", JOB_SET + "a, scheduling.x-k8s.io/pod-group: ignored", "");
        assertThat(cluster.gpuPods("a")).isEqualTo(first);

        cluster.gated("b", "job-b", JOB_SET + "b", "");
        assertThat(cluster.gpuPods("a")).isEqualTo(then);
    }

    @Test
    void withExclusivePlacementAJobSetsFirstPodsStartBeforeTheOthersExist() {
        String exclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology: rack";
        serve(
                "jobset.x-k8s.io/v1alpha2",
                "jobsets",
                "{metadata: {annotations: {%s}}, spec: {replicatedJobs: [{name: a, replicas: 2, template: {spec: {parallelism: 4, template: %s}}}]}}"
                        .formatted(exclusive, GPU));
        cluster.gated("first", "job", JOB_SET + "a", exclusive);
        assertThat(cluster.gpuPods("first")).isEqualTo(2);

        cluster.gated("second", "job", JOB_SET + "a", exclusive + ", batch.kubernetes.io/job-completion-index: '1'");
        assertThat(cluster.gpuPods("first")).isEqualTo(8);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            # master | adopted | more of the spec                                | GPU pods
            GPU      | false   | ""                                              | 5
            CPU      | false   | ""                                              | 4
            LIMIT    | false   | ""                                              | 4
            LIMIT    | true    | ""                                              | 5
            GPU      | false   | elasticPolicy: {minReplicas: 2}                 | 2
            CPU      | false   | runPolicy: {schedulingPolicy: {minAvailable: 3}} | 2
            GPU      | false   | runPolicy: {schedulingPolicy: {minAvailable: 9}} | 5
            """)
    void aPyTorchJobCountsTheTemplatesThatBerthWouldGate(String master, boolean adopted, String more, int expected) {
        cluster.put("v1", "Namespace", "ns", "labels: {berth.dev/adopt: '%s'}".formatted(adopted), "");
        serve(
                "kubeflow.org/v1",
                "pytorchjobs",
                "spec: {pytorchReplicaSpecs: {Master: {template: %s}, Worker: {replicas: 4, template: %s}}, %s}"
                        .formatted(
                                Map.of("GPU", GPU, "CPU", CPU, "LIMIT", LIMIT).get(master), GPU, more));
        cluster.gated(
                "w",
                "u",
                KUBEFLOW
                        + "pytorchjob-controller, training.kubeflow.org/replica-type: worker, training.kubeflow.org/replica-index: '2'",
                "");

        assertThat(cluster.gpuPods("w")).isEqualTo(expected);
        assertThat(cluster.gangOf("w").rank()).isEqualTo(3);
    }

    @ParameterizedTest
    @CsvSource({
        "mpi-operator,v2beta1,AtStartup,3",
        "mpi-operator,v2beta1,WaitForWorkersReady,2",
        "mpijob-controller,v1,AtStartup,3"
    })
    void anMpiLauncherThatWaitsForItsWorkersCountsOnceItExists(
            String operator, String version, String policy, int first) {
        serve(
                "kubeflow.org/" + version,
                "mpijobs",
                "spec: {launcherCreationPolicy: %s, mpiReplicaSpecs: {Launcher: {template: %s}, Worker: {replicas: 2, template: %2$s}}}"
                        .formatted(policy, GPU));
        cluster.gated("w", "mpijob", KUBEFLOW + operator + ", training.kubeflow.org/job-role: worker", "");
        assertThat(cluster.gpuPods("w")).isEqualTo(first);

        cluster.gated("l", "launcher-job", KUBEFLOW + operator + ", training.kubeflow.org/job-role: launcher", "");
        assertThat(cluster.gpuPods("w")).isEqualTo(3);
        assertThat(cluster.gangOf("l").rank()).isLessThan(cluster.gangOf("w").rank());
    }

    @ParameterizedTest
    @CsvSource({"LeaderCreated,a,4", "LeaderReady,a,1", "LeaderCreated,leaderworkerset.sigs.k8s.io/exclusive-topology,1"
    })
    void eachGroupOfALeaderWorkerSetIsAGang(String policy, String annotation, int first) {
        serve(
                "leaderworkerset.x-k8s.io/v1",
                "leaderworkersets",
                "{metadata: {annotations: {%s: b}}, spec: {startupPolicy: %s, leaderWorkerTemplate: {workerTemplate: %s}}}"
                        .formatted(annotation, policy, GPU));
        cluster.gated("leader", "leaders", LWS.formatted(0, 0), LWS_SIZE);
        cluster.gated("stranger", "workers-1", LWS.formatted(1, 1), LWS_SIZE);
        assertThat(cluster.gpuPods("leader")).isEqualTo(first);

        cluster.gated("worker", "workers-0", LWS.formatted(0, 1), LWS_SIZE);
        assertThat(cluster.gpuPods("leader")).isEqualTo(4);
    }

    @Test
    void aStatedSizeJoinsTheLeaderAndTheWorkersOfALeaderWorkerSet() {
        cluster.gated("leader", "leaders", LWS.formatted(0, 0), LWS_SIZE + ", berth.dev/gang-size: '2'");
        cluster.gated("worker", "workers", LWS.formatted(0, 1), LWS_SIZE + ", berth.dev/gang-size: '2'");

        assertThat(cluster.cache.membersOf(cluster.gangOf("leader").key())).hasSize(2);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # autoscaled | the second group                                | GPU pods
            false        | minReplicas: 2, replicas: 5, numOfHosts: 4      | 9
            false        | minReplicas: 0, replicas: 5, maxReplicas: 3     | 4
            true         | minReplicas: 0, replicas: 5                     | 1
            false        | minReplicas: 2, suspend: true                   | 1
            """)
    void aRayClusterCountsTheLeastOfEachGroup(boolean autoscaled, String group, int expected) {
        serve("ray.io/v1", "rayclusters", """
                spec: {enableInTreeAutoscaling: %s, headGroupSpec: {template: %s}, workerGroupSpecs: [
                  {groupName: a, minReplicas: 1, template: %s}, {groupName: b, template: %3$s, %s}]}""".formatted(autoscaled, CPU, GPU, group));
        cluster.withoutGpu("head", "ray.io/cluster: g, ray.io/node-type: head, ray.io/group: headgroup", "");
        cluster.gated("w", "", "ray.io/cluster: g, ray.io/node-type: worker, ray.io/group: a", "");

        assertThat(cluster.gpuPods("w")).isEqualTo(expected);
        assertThat(cluster.gangOf("head").key()).isEqualTo(cluster.gangOf("w").key());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            scheduling.x-k8s.io/pod-group: g | ""                               | scheduling.x-k8s.io/v1alpha1  | minMember: 4
            ""                               | scheduling.k8s.io/group-name: g  | scheduling.volcano.sh/v1beta1 | minMember: 4
            ""                               | pod-group-name: g                | scheduling.run.ai/v2alpha2    | minMember: 4
            ""                               | pod-group-name: g                | scheduling.run.ai/v2alpha2    | subGroups: [{name: a}, {name: b, minMember: 3}, {name: a, parent: a}]
            ""                               | pod-group-name: g                | scheduling.run.ai/v2alpha2    | minSubGroup: 1, subGroups: [{name: a, minMember: 9}, {name: b}, {name: c, parent: b, minMember: 1}, {name: d, parent: b, minMember: 3}]
            kueue.x-k8s.io/pod-group-name: g | kueue.x-k8s.io/pod-group-total-count: '4' | none                 | ""
            """)
    void aPodGroupsMinimumLeavesOutTheMembersThatAreNotBerths(
            String labels, String annotations, String apiVersion, String spec) {
        serve(apiVersion, "podgroups", "spec: {" + spec + "}");
        cluster.gated("gpu", "", labels, annotations);
        assertThat(cluster.gpuPods("gpu")).isEqualTo(4);

        cluster.withoutGpu("cpu", labels, annotations);
        assertThat(cluster.gpuPods("gpu")).isEqualTo(3);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            berth.dev/topology: rack, kueue.x-k8s.io/podset-required-topology: a.io/zone | rack
            kueue.x-k8s.io/podset-required-topology: a.io/zone                           | a.io/zone
            kai.scheduler/topology-required-placement: a.io/zone                         | a.io/zone
            kai.scheduler/topology-required-placement: rack                              |
            kueue.x-k8s.io/podset-preferred-topology: a.io/zone                          |
            """)
    void theTopologyIsANodeLabel(String annotations, String label) {
        cluster.gated("p", "job", "", "berth.dev/gang-size: '2', " + annotations);

        assertThat(cluster.gangOf("p").topology()).isEqualTo(Optional.ofNullable(label));
    }

    @Test
    void aTextThatCannotBeAnObjectsNameMakesNoGang() {
        cluster.gated("p", "", "", "pod-group-name: 'my group/1'");

        assertThat(cluster.cache.gpuPod("p").orElseThrow().gang()).isEmpty();
    }

    private void serve(String apiVersion, String plural, String yaml) {
        cluster.objects.put("/apis/" + apiVersion + "/namespaces/ns/" + plural + "/g", yaml);
    }
}
