package dev.berth.operator.grants;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.CheckpointReport;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuShare;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.Names;
import dev.berth.api.Pin;
import dev.berth.api.PodRef;
import dev.berth.api.PowerPolicySpec;
import dev.berth.operator.cluster.PodReader;
import dev.berth.operator.cluster.Readers;
import dev.berth.operator.fit.NodeFacts;
import dev.berth.operator.fit.Resources;
import dev.berth.operator.fit.Selector;
import dev.berth.operator.planning.Placement;
import dev.berth.operator.planning.Rank;
import dev.berth.operator.planning.Strategy;
import dev.berth.operator.state.ClusterState;
import dev.berth.operator.state.GpuNodeRecord;
import dev.berth.operator.state.NodeRecord;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.state.Storage;
import dev.berth.operator.state.WorkloadRecord;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One node with one 16Gi card, whose pods, grants and answers a test sets by hand. */
abstract class OneCard {
    static final Limits LIMITS = new Limits(
            Selector.ALL,
            Duration.ofMinutes(5),
            Duration.ofMinutes(1),
            new Strategy(Placement.FRAGMENTATION_AWARE, Duration.ofSeconds(30)),
            Duration.ofSeconds(15),
            Duration.ofSeconds(20));
    static final List<GpuShare> TEN_GI = List.of(new GpuShare("GPU", 10240));

    final Map<String, PodRecord> pods = new HashMap<>();
    final Map<String, WorkloadRecord> workloads = new HashMap<>();
    final List<Grant> grants = new ArrayList<>();
    final List<GrantAnswer> answers = new ArrayList<>();
    final Memory memory = new Memory();
    Instant now = Instant.parse("2026-01-01T00:00:00Z");
    long answeredGeneration = 1;
    boolean gpuNodeExists = true;
    boolean spareNode;

    Round decide() {
        Map<String, NodeRecord> nodes = new HashMap<>(Map.of("n", node("n")));
        Map<String, GpuNodeRecord> gpuNodes = new HashMap<>();
        if (gpuNodeExists) {
            gpuNodes.put("n", gpuNode("n", answeredGeneration, grants, answers));
        }
        if (spareNode) {
            nodes.put("spare", node("spare"));
            gpuNodes.put("spare", gpuNode("spare", 1, List.of(), List.of()));
        }
        ClusterState state = new ClusterState(
                Map.copyOf(pods),
                nodes,
                gpuNodes,
                workloads,
                Map.of(
                        "ns",
                        Readers.namespace(new NamespaceBuilder()
                                .withNewMetadata()
                                .withName("ns")
                                .endMetadata()
                                .build())),
                List.of(),
                List.of(),
                Map.of("n", now.toString()),
                new Storage(Map.of(), Map.of(), Map.of()));
        return new Rounds(memory, LIMITS, () -> "new").decide(state, now);
    }

    void workload(String name) {
        workloads.put(
                name,
                new WorkloadRecord(
                        "ns",
                        name,
                        new Rank(0, Instant.EPOCH, name),
                        false,
                        false,
                        Optional.empty(),
                        Optional.empty(),
                        GpuWorkloadStatus.NONE));
    }

    static NodeRecord node(String name) {
        return new NodeRecord(
                "uid", new NodeFacts(name, Map.of(), List.of(), new Resources(Map.of("pods", 100_000L))), false);
    }

    static GpuNodeRecord gpuNode(String name, long answeredGeneration, List<Grant> grants, List<GrantAnswer> answers) {
        GpuNode stored = new KubernetesSerialization().unmarshal("""
                spec: {}
                status:
                  bootId: boot
                  observedGeneration: %d
                  conditions: [{type: Ready, status: "True"}]
                  gpus: [{uuid: GPU, model: T4, totalMiB: 16384, usableMiB: 16384, available: true}]
                """.formatted(answeredGeneration), GpuNode.class);
        ObjectMapper json = new ObjectMapper();
        ObjectNode spec = json.valueToTree(Map.of("grants", grants, "policy", PowerPolicySpec.DEFAULTS));
        ObjectNode status = json.<ObjectNode>valueToTree(stored.getStatus()).set("grants", json.valueToTree(answers));
        return new GpuNodeRecord(
                name,
                name,
                1,
                json.convertValue(spec, GpuNodeSpec.class),
                json.convertValue(status, GpuNodeStatus.class));
    }

    <T extends Action> T only(Class<T> type) {
        List<Action> actions = decide().actions();
        assertThat(actions).singleElement().isInstanceOf(type);
        return type.cast(actions.getFirst());
    }

    void gated(String name, int priority, Map<String, String> annotations) {
        pods.put(
                name,
                PodReader.read(pod(name, annotations)
                        .editSpec()
                        .withPriority(priority)
                        .addNewSchedulingGate(Names.SCHEDULING_GATE)
                        .endSpec()
                        .build()));
    }

    void gatedUnder(String kind, String owner, String name, int priority) {
        pods.put(
                name,
                PodReader.read(pod(name, Map.of())
                        .editMetadata()
                        .addNewOwnerReference()
                        .withKind(kind)
                        .withName(owner)
                        .withUid(owner)
                        .withController(true)
                        .endOwnerReference()
                        .endMetadata()
                        .editSpec()
                        .withPriority(priority)
                        .addNewSchedulingGate(Names.SCHEDULING_GATE)
                        .endSpec()
                        .build()));
    }

    void pinned(String name, Map<String, String> annotations) {
        pods.put(
                name,
                PodReader.read(pod(name, annotations)
                        .editMetadata()
                        .addToAnnotations(new Pin("grant-" + name, "n", TEN_GI).annotations())
                        .endMetadata()
                        .withNewStatus()
                        .withPhase("Running")
                        .endStatus()
                        .build()));
    }

    void running(String name, Map<String, String> annotations, CheckpointReport report) {
        pinned(name, annotations);
        grants.clear();
        grants.add(grant(name, 0));
        answers.clear();
        answers.add(answer(name, "boot", true, report));
    }

    static PodBuilder pod(String name, Map<String, String> annotations) {
        return new PodBuilder()
                .withNewMetadata()
                .withNamespace("ns")
                .withName(name)
                .withUid(name)
                .withResourceVersion("1")
                .withCreationTimestamp("2026-01-01T00:00:00Z")
                .addToAnnotations(Map.of(
                        "berth.dev/vram",
                        "10Gi",
                        "berth.dev/preemptible",
                        "true",
                        "berth.dev/checkpoint-signal",
                        "SIGUSR1"))
                .addToAnnotations(annotations)
                .endMetadata()
                .withNewSpec()
                .endSpec();
    }

    static PodRef ref(String pod) {
        return new PodRef("ns", pod, pod, null);
    }

    static Grant grant(String pod, long epoch) {
        return new Grant("grant-" + pod, ref(pod), TEN_GI, false, epoch, false);
    }

    static GrantAnswer answer(String pod, String boot, boolean accepted, CheckpointReport report) {
        Map<String, Object> fields = new HashMap<>(
                Map.of("id", "grant-" + pod, "bootId", boot, "pod", ref(pod), "accepted", accepted, "gpus", TEN_GI));
        fields.put("checkpoint", report);
        return new ObjectMapper().convertValue(fields, GrantAnswer.class);
    }
}
