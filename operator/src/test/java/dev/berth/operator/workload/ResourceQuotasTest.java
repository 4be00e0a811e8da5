package dev.berth.operator.workload;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.adoption.ContainerGpus;
import dev.berth.api.GpuNode;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.queue.WaitReason;
import dev.berth.request.Vram;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The Namespace "ns" adopts, and the cluster's GPUs have 16000 MiB. Pods arrive in the order in which they are put. */
class ResourceQuotasTest {
    private static final KubernetesSerialization JSON = new KubernetesSerialization();
    private static final String GATED = "spec: {schedulingGates: [{name: berth.dev/gpu}]}";
    private static final String RUNNING = "spec: {nodeName: a}, status: {phase: Running}";
    private static final String PIN =
            "berth.dev/grant-id: g, berth.dev/assigned-node: a, berth.dev/assigned-gpus: g0, berth.dev/assigned-mib: '16000', ";
    private static final String ONE_GPU = "berth.dev/gpus: '1'";

    private final ClusterCache cache = new ClusterCache();
    private final ResourceQuotas quotas = new ResourceQuotas(cache, _ -> false);
    private final Set<String> waiting = new TreeSet<>();
    private Instant now = Instant.parse("2026-01-01T12:00:00Z");
    private int version;

    @BeforeEach
    void createCluster() {
        namespace("berth.dev/adopt: 'true'");
        cache.put(JSON.unmarshal(
                "metadata: {name: a, uid: a, generation: 1, resourceVersion: '1'}\nspec: {}\nstatus: {gpus: [{uuid: g0, model: T4, usableMiB: 16000}]}",
                GpuNode.class));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # hard                          | used by other pods         | each pod's limit     | its request                                 | waiting
            requests.nvidia.com/gpu: 1      |                            | nvidia.com/gpu=1     | berth.dev/gpus: '1'                         | p1 p2 p3
            requests.nvidia.com/gpu: 0      |                            | nvidia.com/gpu=1     | berth.dev/gpus: '1'                         | p0 p1 p2 p3
            requests.nvidia.com/gpu: 5      |                            | nvidia.com/gpu=2     | berth.dev/gpus: '2'                         | p2 p3
            requests.nvidia.com/gpu: 3      | requests.nvidia.com/gpu: 2 | nvidia.com/gpu=1     | berth.dev/gpus: '1'                         | p1 p2 p3
            requests.nvidia.com/gpu: 2      |                            | nvidia.com/gpu=1     | berth.dev/vram: 1Gi                         | p2 p3
            requests.nvidia.com/gpu: 1      |                            |                      | berth.dev/vram: 50%                         | p2 p3
            requests.nvidia.com/gpu: 1      |                            |                      | berth.dev/vram: 1Gi, berth.dev/sharing: Exclusive | p1 p2 p3
            requests.nvidia.com/gpumem: 3k  |                            | nvidia.com/gpumem=1000 | berth.dev/vram: 1000Mi                    | p3
            limits.nvidia.com/gpumem: 4k    |                            | nvidia.com/gpumem=1000 | berth.dev/vram: 1000Mi, berth.dev/gpus: '2' | p2 p3
            requests.cpu: 0                 |                            | nvidia.com/gpu=1     | berth.dev/gpus: '1'                         |
            """)
    void podsPastTheQuotaWait(String hard, String used, String limit, String request, String expected) {
        quota("hard: {" + hard + "}", used == null ? "" : used);

        for (int i = 0; i < 4; i++) {
            pod("p" + i, request + (limit == null ? "" : ", " + had(limit)), "", GATED);
        }

        assertThat(String.join(" ", waiting)).isEqualTo(expected == null ? "" : expected);
    }

    @Test
    void withoutAdoptionOnlyAStatedLimitIsCharged() {
        namespace("");
        quota("hard: {requests.nvidia.com/gpu: 0}", "");

        pod("annotated", ONE_GPU, "", GATED);
        pod("limited", ONE_GPU + ", " + had("nvidia.com/gpu=1"), "", GATED);

        assertThat(waiting).containsExactly("limited");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            scopes: [Terminating]    | activeDeadlineSeconds: 60 | true
            scopes: [Terminating]    | priority: 0               | false
            scopes: [NotTerminating] | priority: 0               | true
            scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [low]}]}    | priorityClassName: low  | true
            scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [low]}]}    | priorityClassName: high | false
            scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: NotIn, values: [low]}]} | priority: 0             | true
            """)
    void aQuotaCountsOnlyThePodsInItsScope(String scope, String spec, boolean waits) {
        quota("hard: {requests.nvidia.com/gpu: 0}, " + scope, "");

        pod("p", ONE_GPU, "", GATED.replace("spec: {", "spec: {" + spec + ", "));

        assertThat(waiting.contains("p")).isEqualTo(waits);
    }

    @Test
    void theOldestWaitingPodTakesThePlaceOfOneThatEnds() {
        quota("hard: {requests.nvidia.com/gpu: 1}", "");
        pod("first", PIN + ONE_GPU, "", RUNNING);
        pod("older", ONE_GPU, "", GATED);
        pod("newer", ONE_GPU, "", GATED);
        assertThat(waiting).containsExactly("newer", "older");

        pod("first", PIN + ONE_GPU, "", RUNNING.replace("Running", "Succeeded"));

        assertThat(waiting).containsExactly("newer");
    }

    @Test
    void aDeletedPodCountsUntilItsGraceEnds() {
        quota("hard: {requests.nvidia.com/gpu: 1}", "");
        Instant graceEnd = now.plusSeconds(30);
        pod("stuck", PIN + ONE_GPU, "deletionTimestamp: '%s',".formatted(graceEnd), RUNNING);
        pod("next", ONE_GPU, "", GATED);
        assertThat(waiting).containsExactly("next");
        assertThat(quotas.nextDue()).contains(graceEnd);

        now = graceEnd;
        refresh(List.of());

        assertThat(waiting).isEmpty();
    }

    @Test
    void aNewQuotaCountsThePodsThatRunAndAnEditAppliesAtOnce() {
        pod("running", PIN + ONE_GPU, "", RUNNING);
        pod("gated", ONE_GPU, "", GATED);

        quota("hard: {requests.nvidia.com/gpu: 1}", "");
        assertThat(waiting).containsExactly("gated");

        quota("hard: {requests.nvidia.com/gpu: 2}", "");
        pod("third", ONE_GPU, "", GATED);
        assertThat(waiting).containsExactly("third");

        quota("hard: {pods: 10}", "");
        assertThat(waiting).isEmpty();
    }

    /** The annotation of a pod whose container had a limit such as {@code nvidia.com/gpu=1}. */
    private static String had(String limit) {
        String[] parts = limit.split("=", 2);
        Map<String, Long> limits = Map.of(parts[0], Long.valueOf(parts[1]));
        ContainerGpus.Part part = new ContainerGpus.Part("main", limits, List.of(0), new Vram.Size(1));
        return "berth.dev/container-gpus: '" + new ContainerGpus(limits, List.of(part)).text() + "'";
    }

    private void namespace(String labels) {
        put("Namespace", "ns", "labels: {" + labels + "}", "spec: {}");
    }

    private void quota(String spec, String used) {
        put("ResourceQuota", "team", "namespace: ns", "spec: {%s}, status: {used: {%s}}".formatted(spec, used));
        quotas.markNamespace("ns");
        refresh(List.of());
    }

    private void pod(String name, String annotations, String metadata, String rest) {
        now = now.plusSeconds(1);
        put("Pod", name, "%s namespace: ns, annotations: {%s}".formatted(metadata, annotations), rest);
        refresh(List.of(name));
    }

    /** Looks only at the pods that changed or were reported, as the queue does. */
    private void refresh(List<String> changed) {
        Stream.concat(changed.stream(), quotas.refresh(changed, now).stream()).forEach(uid -> {
            waiting.remove(uid);
            quotas.whyWaiting(uid)
                    .filter(wait -> wait.reason() == WaitReason.QuotaExceeded)
                    .ifPresent(_ -> waiting.add(uid));
        });
    }

    private void put(String kind, String name, String metadata, String rest) {
        cache.put(JSON.<HasMetadata>unmarshal(
                "---\n{apiVersion: v1, kind: %s, metadata: {name: %s, uid: %2$s, resourceVersion: '%d', creationTimestamp: '%s', %s}, %s}"
                        .formatted(kind, name, ++version, now, metadata, rest)));
    }
}
