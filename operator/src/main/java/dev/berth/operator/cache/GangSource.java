package dev.berth.operator.cache;

/** The ways in which pods say that they are a gang. */
public enum GangSource {
    /** {@code berth.dev/gang-size} with no name. */
    CONTROLLER("", "", ""),
    /** {@code berth.dev/gang-size} with a name. */
    NAMED("", "", ""),
    KUEUE("", "", ""),
    JOB_SET("JobSet", "jobset.x-k8s.io/v1alpha2", "jobsets"),
    PYTORCH_JOB("PyTorchJob", "kubeflow.org/v1", "pytorchjobs"),
    MPI_JOB("MPIJob", "kubeflow.org/v2beta1", "mpijobs"),
    /** The MPIJob of Kubeflow's Training Operator. */
    MPI_JOB_V1("MPIJob", "kubeflow.org/v1", "mpijobs"),
    LEADER_WORKER_SET("LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1", "leaderworkersets"),
    RAY_CLUSTER("RayCluster", "ray.io/v1", "rayclusters"),
    SCHEDULER_PLUGINS("PodGroup", "scheduling.x-k8s.io/v1alpha1", "podgroups"),
    VOLCANO("PodGroup", "scheduling.volcano.sh/v1beta1", "podgroups"),
    KAI("PodGroup", "scheduling.run.ai/v2alpha2", "podgroups");

    private final String kind;
    private final String apiVersion;
    private final String plural;

    GangSource(String kind, String apiVersion, String plural) {
        this.kind = kind;
        this.apiVersion = apiVersion;
        this.plural = plural;
    }

    /** Whether the size has to be read from an object other than the pod. */
    public boolean hasObject() {
        return !kind.isEmpty();
    }

    public String kind() {
        return kind;
    }

    public String path(String namespace, String name) {
        return "/apis/" + apiVersion + "/namespaces/" + namespace + "/" + plural + "/" + name;
    }
}
