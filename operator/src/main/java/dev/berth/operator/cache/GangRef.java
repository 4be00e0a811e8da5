package dev.berth.operator.cache;

import java.util.Optional;

/**
 * The gang that a pod belongs to.
 *
 * @param key unique in the cluster
 * @param name for messages
 * @param rank the members of the lowest ranks form the minimum. It is 0 for a leader, and if it is not known
 * @param topology the node label of which all the members must get one value
 * @param object the name of the owner or PodGroup that states the size; empty text if the source has none
 * @param role the part of the owner's spec that the pod was made from; empty text if the source has no parts
 * @param statedSize the size that the pod itself states, or 0
 */
public record GangRef(
        String key,
        String name,
        int rank,
        Optional<String> topology,
        GangSource source,
        String object,
        String role,
        int statedSize) {
    /** The role of an LWS leader or a Ray head. No name of a Ray worker group has a space. */
    public static final String LEADER = "the leader";

    public static final String WORKER = "worker";

    /** With this annotation, JobSet creates a Job's other pods only after its first pod has been bound. */
    public static final String JOB_SET_EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology";

    /** This annotation makes JobSet keep its exclusive placement without that wait. */
    public static final String JOB_SET_NODE_SELECTOR = "alpha.jobset.sigs.k8s.io/node-selector";

    /** The role of the pods that wait for the first pod of their Job. */
    public static String followersOf(String replicatedJob) {
        return "followers of " + replicatedJob;
    }
}
