package dev.berth.operator.cache;

import dev.berth.request.GangRequest;
import dev.berth.request.InvalidValueException;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads a pod's gang from Berth's annotations, else from the labels of its owner, else from those of a pod group. */
final class GangReader {
    private static final String JOB_SET = "jobset.sigs.k8s.io/";
    private static final String KUBEFLOW = "training.kubeflow.org/";
    private static final String LWS = "leaderworkerset.sigs.k8s.io/";
    private static final String KUEUE = "kueue.x-k8s.io/";
    private static final Map<String, GangSource> KUBEFLOW_OPERATORS = Map.of(
            "pytorchjob-controller", GangSource.PYTORCH_JOB,
            "mpi-operator", GangSource.MPI_JOB,
            "mpijob-controller", GangSource.MPI_JOB_V1);

    /** The name becomes part of a URL, and anybody who creates a pod can choose it. */
    private static final Pattern OBJECT_NAME = Pattern.compile("[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?");

    private static final Pattern NUMBER = Pattern.compile("\\d{1,5}");

    private final String namespace;
    private final Map<String, String> labels;
    private final Map<String, String> annotations;
    private final Optional<GpuPod.Owner> owner;
    private final GangRequest request;

    private GangReader(ObjectMeta meta, Optional<GpuPod.Owner> owner, GangRequest request) {
        this.namespace = meta.getNamespace();
        this.labels = meta.getLabels();
        this.annotations = meta.getAnnotations();
        this.owner = owner;
        this.request = request;
    }

    /** A pod that got past the webhook with annotations that cannot be read belongs to no gang. */
    static Optional<GangRef> read(ObjectMeta meta, Optional<GpuPod.Owner> owner) {
        try {
            return new GangReader(meta, owner, GangRequest.parse(meta.getAnnotations())).gang();
        } catch (InvalidValueException _) {
            return Optional.empty();
        }
    }

    private Optional<GangRef> gang() {
        if (request.size().isPresent()) {
            return request.size().filter(size -> size > 1).flatMap(this::stated);
        }
        if (labels.containsKey(LWS + "name")) {
            return leaderWorkerSet();
        }
        return jobSet().or(this::kubeflowJob)
                .or(this::rayCluster)
                .or(this::podGroup)
                .or(this::kueueGroup);
    }

    /** The leader and the workers of a LeaderWorkerSet have different controllers, so their group takes that place. */
    private Optional<GangRef> stated(int size) {
        Optional<GangRef> peer =
                leaderWorkerSet().or(this::jobSet).or(this::kubeflowJob).or(this::rayCluster);
        int rank = peer.map(GangRef::rank).orElseGet(this::index);
        return request.name()
                .map(name -> withoutObject(GangSource.NAMED, name, name, rank, size))
                .or(() -> peer.filter(group -> group.source() == GangSource.LEADER_WORKER_SET)
                        .map(group -> withoutObject(GangSource.CONTROLLER, group.name(), group.name(), rank, size)))
                .or(() -> owner.map(each -> withoutObject(GangSource.CONTROLLER, each.uid(), each.name(), rank, size)));
    }

    private Optional<GangRef> jobSet() {
        int job = number(labels, JOB_SET + "job-global-index")
                .or(() -> number(labels, JOB_SET + "job-index"))
                .orElse(0);
        String replicatedJob = labels.getOrDefault(JOB_SET + "replicatedjob-name", "");
        boolean follower = annotations.containsKey(GangRef.JOB_SET_EXCLUSIVE)
                && !annotations.containsKey(GangRef.JOB_SET_NODE_SELECTOR)
                && index() > 0;
        return objectName(labels, JOB_SET + "jobset-name")
                .map(name -> withObject(
                        GangSource.JOB_SET,
                        labels.getOrDefault(JOB_SET + "jobset-uid", name),
                        name,
                        follower ? GangRef.followersOf(replicatedJob) : replicatedJob,
                        job * GangRequest.MAX_SIZE + index()));
    }

    /** An MPIJob's launcher belongs to a Job of its own, so only the name identifies that gang. */
    private Optional<GangRef> kubeflowJob() {
        GangSource source = KUBEFLOW_OPERATORS.get(labels.getOrDefault(KUBEFLOW + "operator-name", ""));
        if (source == null) {
            return Optional.empty();
        }
        String role = labels.getOrDefault(KUBEFLOW + "replica-type", labels.getOrDefault(KUBEFLOW + "job-role", ""))
                .toLowerCase(Locale.ROOT);
        int rank = role.equals(GangRef.WORKER)
                ? 1 + number(labels, KUBEFLOW + "replica-index").orElse(0)
                : 0;
        return objectName(labels, KUBEFLOW + "job-name")
                .map(name -> withObject(
                        source, source == GangSource.PYTORCH_JOB ? ownerUidOr(name) : name, name, role, rank));
    }

    private Optional<GangRef> leaderWorkerSet() {
        int rank = number(labels, LWS + "worker-index").orElse(0);
        int size = number(annotations, LWS + "size").orElse(0);
        return objectName(labels, LWS + "name")
                .filter(_ -> size > 1)
                .flatMap(set -> number(labels, LWS + "group-index")
                        .map(group -> new GangRef(
                                key(GangSource.LEADER_WORKER_SET, set + "/" + group),
                                (set + "-" + group).intern(),
                                rank,
                                topology(),
                                GangSource.LEADER_WORKER_SET,
                                set.intern(),
                                rank == 0 ? GangRef.LEADER : GangRef.WORKER,
                                size)));
    }

    private Optional<GangRef> rayCluster() {
        String type = labels.getOrDefault("ray.io/node-type", "");
        boolean head = type.equals("head");
        return objectName(labels, "ray.io/cluster")
                .filter(_ -> head || type.equals("worker"))
                .map(name -> withObject(
                        GangSource.RAY_CLUSTER,
                        ownerUidOr(name),
                        owner.filter(each -> each.kind().equals("RayCluster"))
                                .map(GpuPod.Owner::name)
                                .filter(OBJECT_NAME.asMatchPredicate())
                                .orElse(name),
                        head ? GangRef.LEADER : labels.getOrDefault("ray.io/group", ""),
                        head
                                ? 0
                                : 1
                                        + number(labels, "ray.io/worker-group-replica-index")
                                                .orElse(0)));
    }

    private Optional<GangRef> podGroup() {
        return podGroup(GangSource.SCHEDULER_PLUGINS, labels, "scheduling.x-k8s.io/pod-group")
                .or(() -> podGroup(GangSource.VOLCANO, annotations, "scheduling.k8s.io/group-name"))
                .or(() -> podGroup(GangSource.VOLCANO, annotations, "scheduling.volcano.sh/group-name"))
                .or(() -> podGroup(GangSource.KAI, annotations, "pod-group-name"));
    }

    private Optional<GangRef> podGroup(GangSource source, Map<String, String> values, String key) {
        return objectName(values, key).map(name -> withObject(source, name, name, "", index()));
    }

    private Optional<GangRef> kueueGroup() {
        return objectName(labels, KUEUE + "pod-group-name")
                .or(() -> objectName(annotations, KUEUE + "pod-group-name"))
                .flatMap(name -> number(annotations, KUEUE + "pod-group-total-count")
                        .filter(size -> size > 1)
                        .map(size -> withoutObject(GangSource.KUEUE, name, name, index(), size)));
    }

    private int index() {
        return number(annotations, "batch.kubernetes.io/job-completion-index")
                .or(() -> number(labels, "apps.kubernetes.io/pod-index"))
                .or(() -> number(labels, KUEUE + "pod-group-pod-index"))
                .or(() -> number(annotations, "volcano.sh/task-index"))
                .orElse(0);
    }

    /** KAI also takes the alias of a level, which only its Topology explains. An alias has no prefix. */
    private Optional<String> topology() {
        return request.topology()
                .or(() -> Optional.ofNullable(annotations.get(KUEUE + "podset-required-topology")))
                .or(() -> Optional.ofNullable(annotations.get("kai.scheduler/topology-required-placement"))
                        .filter(level -> level.contains("/")))
                .filter(GangRequest::isLabelKey)
                .map(String::intern);
    }

    private String ownerUidOr(String name) {
        return owner.map(GpuPod.Owner::uid).orElse(name);
    }

    private GangRef withObject(GangSource source, String id, String object, String role, int rank) {
        return new GangRef(
                key(source, id), object.intern(), rank, topology(), source, object.intern(), role.intern(), 0);
    }

    private GangRef withoutObject(GangSource source, String id, String name, int rank, int size) {
        return new GangRef(key(source, id), name.intern(), rank, topology(), source, "", "", size);
    }

    private String key(GangSource source, String id) {
        return (namespace + "/" + source + "/" + id).intern();
    }

    private static Optional<String> objectName(Map<String, String> values, String key) {
        return Optional.ofNullable(values.get(key)).filter(OBJECT_NAME.asMatchPredicate());
    }

    private static Optional<Integer> number(Map<String, String> values, String key) {
        return Optional.ofNullable(values.get(key))
                .filter(NUMBER.asMatchPredicate())
                .map(Integer::valueOf);
    }
}
