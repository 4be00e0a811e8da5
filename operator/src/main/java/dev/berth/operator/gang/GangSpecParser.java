package dev.berth.operator.gang;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.adoption.Adoption;
import dev.berth.operator.cache.GangRef;
import dev.berth.request.GangKey;
import dev.berth.request.RequestKey;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads the {@link GangSpec} from the JSON of an owner or a PodGroup. */
final class GangSpecParser {
    private static final String FIRST_STAGE = "";

    private GangSpecParser() {}

    /** {@code member} is any of the gang's pods. */
    static GangSpec parse(GangRef member, JsonNode object) {
        JsonNode spec = object.path("spec");
        return switch (member.source()) {
            case JOB_SET ->
                new GangSpec(
                        spec.path("replicatedJobs")
                                .valueStream()
                                .flatMap(each -> jobSetRoles(object, each))
                                .toList(),
                        Optional.empty());
            case PYTORCH_JOB -> kubeflowJob(spec, "pytorchReplicaSpecs");
            case MPI_JOB, MPI_JOB_V1 -> kubeflowJob(spec, "mpiReplicaSpecs");
            case LEADER_WORKER_SET -> leaderWorkerSet(object, member.statedSize());
            case RAY_CLUSTER -> rayCluster(spec);
            case SCHEDULER_PLUGINS, VOLCANO ->
                GangSpec.ofPodGroup(spec.path("minMember").asInt(1));
            case KAI -> GangSpec.ofPodGroup(kaiMinimum(spec, "", subGroupsByParent(spec)));
            case CONTROLLER, NAMED, KUEUE -> throw new IllegalArgumentException(member.source() + " has no object");
        };
    }

    private static Stream<GangSpec.Role> jobSetRoles(JsonNode set, JsonNode replicated) {
        String name = replicated.path("name").asText();
        JsonNode job = replicated.at("/template/spec");
        long jobs = replicated.path("replicas").asInt(1);
        int pods = Math.min(
                job.path("parallelism").asInt(1), job.path("completions").asInt(Integer.MAX_VALUE));
        String stage = set.at("/spec/startupPolicy/startupPolicyOrder").asText().equals("InOrder")
                ? name
                : replicated
                        .path("dependsOn")
                        .valueStream()
                        .map(each -> each.path("name").asText() + "="
                                + each.path("status").asText())
                        .sorted()
                        .collect(Collectors.joining(","));
        Predicate<String> annotated = key -> set.at("/metadata/annotations").has(key)
                || replicated.at("/template/metadata/annotations").has(key);
        if (pods > 1 && annotated.test(GangRef.JOB_SET_EXCLUSIVE) && !annotated.test(GangRef.JOB_SET_NODE_SELECTOR)) {
            return Stream.of(
                    role(name, jobs, job.path("template"), stage),
                    role(
                            GangRef.followersOf(name),
                            jobs * (pods - 1),
                            job.path("template"),
                            GangRef.followersOf(stage)));
        }
        return Stream.of(role(name, jobs * pods, job.path("template"), stage));
    }

    private static GangSpec kubeflowJob(JsonNode spec, String field) {
        boolean launcherWaits = spec.path("launcherCreationPolicy").asText().equals("WaitForWorkersReady");
        return new GangSpec(
                spec.path(field)
                        .propertyStream()
                        .map(replicas -> {
                            String name = replicas.getKey().toLowerCase(Locale.ROOT);
                            return role(
                                    name,
                                    replicas.getValue().path("replicas").asInt(1),
                                    replicas.getValue().path("template"),
                                    launcherWaits ? name : FIRST_STAGE);
                        })
                        .toList(),
                positive(spec.at("/runPolicy/schedulingPolicy/minAvailable"))
                        .or(() -> positive(spec.at("/elasticPolicy/minReplicas"))));
    }

    /**
     * The size is the pod's, because a group keeps its size during a rolling update. With exclusive placement, the
     * workers are created only after the leader has been bound.
     */
    private static GangSpec leaderWorkerSet(JsonNode set, int size) {
        JsonNode worker = set.at("/spec/leaderWorkerTemplate/workerTemplate");
        JsonNode leader = set.at("/spec/leaderWorkerTemplate/leaderTemplate");
        boolean workersWait = set.at("/spec/startupPolicy").asText().equals("LeaderReady")
                || set.at("/metadata/annotations").has("leaderworkerset.sigs.k8s.io/exclusive-topology");
        return new GangSpec(
                List.of(
                        role(GangRef.LEADER, 1, leader.isObject() ? leader : worker, FIRST_STAGE),
                        role(GangRef.WORKER, size - 1L, worker, workersWait ? GangRef.WORKER : FIRST_STAGE)),
                Optional.empty());
    }

    /** Ray's autoscaler changes {@code replicas}, and the workers that it adds need not start together. */
    private static GangSpec rayCluster(JsonNode spec) {
        boolean autoscaled = spec.path("enableInTreeAutoscaling").asBoolean();
        Stream<GangSpec.Role> workers = spec.path("workerGroupSpecs")
                .valueStream()
                .filter(group -> !group.path("suspend").asBoolean())
                .map(group -> {
                    int replicas = Math.min(
                            positive(group.path("minReplicas"))
                                    .orElse(
                                            autoscaled
                                                    ? 0
                                                    : group.path("replicas").asInt()),
                            group.path("maxReplicas").asInt(Integer.MAX_VALUE));
                    return role(
                            group.path("groupName").asText(),
                            (long) replicas * positive(group.path("numOfHosts")).orElse(1),
                            group.path("template"),
                            FIRST_STAGE);
                });
        return new GangSpec(
                Stream.concat(
                                Stream.of(role(GangRef.LEADER, 1, spec.at("/headGroupSpec/template"), FIRST_STAGE)),
                                workers)
                        .toList(),
                Optional.empty());
    }

    private static Map<String, List<JsonNode>> subGroupsByParent(JsonNode spec) {
        return spec.path("subGroups")
                .valueStream()
                .limit(1000)
                .collect(Collectors.groupingBy(
                        group -> group.path("parent").asText(""), HashMap::new, Collectors.toList()));
    }

    /** A group with subgroups needs its {@code minSubGroup} smallest ones, or else all. Removing each list ends a cycle. */
    private static int kaiMinimum(JsonNode group, String name, Map<String, List<JsonNode>> unvisited) {
        List<JsonNode> children = unvisited.remove(name);
        if (children == null) {
            return group.path("minMember").asInt(1);
        }
        long sum = children.stream()
                .mapToLong(child -> kaiMinimum(child, child.path("name").asText(), unvisited))
                .sorted()
                .limit(positive(group.path("minSubGroup")).orElse(children.size()))
                .sum();
        return Math.clamp(sum, 0, Integer.MAX_VALUE);
    }

    private static GangSpec.Role role(String name, long pods, JsonNode template, String stage) {
        return new GangSpec.Role(name, Math.clamp(pods, 0, Integer.MAX_VALUE), requestOf(template), stage);
    }

    private static GangSpec.Request requestOf(JsonNode template) {
        JsonNode annotations = template.at("/metadata/annotations");
        if (annotations.has(GangKey.SIZE.annotation())) {
            // Its pods form a gang of their own.
            return GangSpec.Request.NONE;
        }
        if (annotations.has(RequestKey.VRAM.annotation()) || annotations.has(RequestKey.GPUS.annotation())) {
            return GangSpec.Request.BERTH;
        }
        return Adoption.wouldAdopt(template) ? GangSpec.Request.ADOPTABLE : GangSpec.Request.NONE;
    }

    private static Optional<Integer> positive(JsonNode number) {
        return Optional.of(number.asInt()).filter(value -> value > 0);
    }
}
