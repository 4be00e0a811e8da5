package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuNode;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.process.CommandResult;
import dev.berth.sandbox.process.ProcStat;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The objects that release 0.1.0 had stored when its programs were killed; the README beside them says how they came
 * about. Loading changes only what belongs to a machine or a moment: the times, the Nodes' UIDs, the boot IDs, the
 * PIDs and the GPUs' energy counters.
 */
final class ReleasedState {
    static final String NAMESPACE = "upgrade";
    static final int SUSPENDED_AT_STEP = 74;

    private static final Instant CAPTURED = Instant.parse("2026-12-29T16:01:20Z");
    private static final Pattern TIME = Pattern.compile("\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d");
    private static final Pattern DEADLINE = Pattern.compile("(?<=deadline\\\\\":)\\d+");
    private static final KubernetesSerialization JSON = new KubernetesSerialization();

    private final Duration shift = Duration.between(CAPTURED, Instant.now().truncatedTo(ChronoUnit.SECONDS));
    private final Team team;
    private final List<ObjectNode> objects = new ArrayList<>();

    private ReleasedState(Team team) {
        this.team = team;
    }

    /** The operator and the agents must be down. The sandbox's kubelet starts the processes of the running pods. */
    static ReleasedState load(Team team) throws IOException {
        ReleasedState state = new ReleasedState(team);
        state.createCheckpointVolume();
        for (String resource : List.of("powerpolicies", "gpuworkloads", "jobs", "pods")) {
            state.read(resource).forEach(line -> state.objects.add(JsonFiles.parse(line, ObjectNode.class)));
        }
        Etcd.put(team.sandbox().dir(), state.objects);
        for (Pod pod : state.all(Pod.class)) {
            if (pod.getStatus().getPhase().equals("Running")) {
                team.awaitMoreSteps(pod.getMetadata().getName(), 1);
            }
        }
        List<ObjectNode> gpuNodes =
                state.read("gpunodes").stream().map(state::onThisMachine).toList();
        Etcd.put(team.sandbox().dir(), gpuNodes);
        state.objects.addAll(gpuNodes);
        state.repeatSignals();
        return state;
    }

    <T> List<T> all(Class<T> kind) {
        return objects.stream()
                .filter(object -> object.get("kind").asText().equals(kind.getSimpleName()))
                .map(object -> JSON.convertValue(object, kind))
                .toList();
    }

    Pod pod(String app) {
        return all(Pod.class).stream()
                .filter(pod -> app.equals(pod.getMetadata().getLabels().get("app")))
                .findFirst()
                .orElseThrow();
    }

    String podName(String app) {
        return pod(app).getMetadata().getName();
    }

    <T extends HasMetadata> T named(Class<T> kind, String name) {
        return all(kind).stream()
                .filter(object -> name.equals(object.getMetadata().getName()))
                .findFirst()
                .orElseThrow();
    }

    private List<String> read(String resource) throws IOException {
        try (InputStream in = ReleasedState.class.getResourceAsStream("/release-0.1.0/" + resource + ".jsonl")) {
            String text = new String(in.readAllBytes(), StandardCharsets.UTF_8);
            text = TIME.matcher(text)
                    .replaceAll(time -> Instant.parse(time.group() + "Z")
                            .plus(shift)
                            .toString()
                            .replace("Z", ""));
            return DEADLINE.matcher(text)
                    .replaceAll(millis -> String.valueOf(Long.parseLong(millis.group()) + shift.toMillis()))
                    .lines()
                    .toList();
        }
    }

    private void createCheckpointVolume() throws IOException {
        team.create(
                "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: checkpoints}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}");
        var claim = team.sandbox()
                .client()
                .persistentVolumeClaims()
                .inNamespace(NAMESPACE)
                .withName("checkpoints");
        team.eventually(() -> assertThat(claim.get().getStatus().getPhase()).isEqualTo("Bound"));
        Path volume =
                team.sandbox().dir().volumes().resolve(claim.get().getSpec().getVolumeName());
        Files.writeString(volume.resolve("suspended"), SUSPENDED_AT_STEP + "\n");
    }

    private ObjectNode onThisMachine(String stored) {
        GpuNode old = JSON.unmarshal(stored, GpuNode.class);
        GpuNode present = team.sandbox().client().resource(old).get();
        ObjectNode gpuNode = JsonFiles.parse(
                stored.replace(old.getStatus().bootId(), present.getStatus().bootId())
                        .replace(
                                old.getMetadata().getUid(),
                                present.getMetadata().getUid())
                        .replace(nodeUid(old), nodeUid(present)),
                ObjectNode.class);
        gpuNode.withObject("/status/gpus/0/energy")
                .put(
                        "counterMillijoules",
                        present.getStatus().gpus().getFirst().energy().counterMillijoules());
        for (JsonNode process : gpuNode.at("/status/gpus/0/podProcesses")) {
            ProcStat stat =
                    processOf(old.getMetadata().getName(), process.get("podUid").asText());
            ((ObjectNode) process).put("pid", stat.pid()).put("startTicks", stat.startTicks());
        }
        return gpuNode;
    }

    /** The processes are new, so each gets the signal that the released agent had sent to the one that it stands for. */
    private void repeatSignals() {
        for (GpuNode node : all(GpuNode.class)) {
            node.getStatus().grants().stream()
                    .filter(grant -> grant.checkpoint() != null)
                    .map(grant ->
                            processOf(node.getMetadata().getName(), grant.pod().uid()))
                    .forEach(process -> CommandResult.of(List.of("sh", "-c", "kill -USR1 " + process.pid()))
                            .orThrow());
        }
    }

    private ProcStat processOf(String node, String podUid) {
        Path proc = team.sandbox().dir().node(node).proc();
        return team.sandbox().smi().stream()
                .filter(gpu -> gpu.node().equals(node))
                .flatMap(gpu -> gpu.processes().stream())
                .filter(process ->
                        Disk.read(proc.resolve(process.pid() + "/cgroup")).contains(podUid))
                .findFirst()
                .flatMap(process -> ProcStat.of(process.pid()))
                .orElseThrow();
    }

    private static String nodeUid(GpuNode gpuNode) {
        return gpuNode.getMetadata().getOwnerReferences().getFirst().getUid();
    }
}
