package dev.berth.api;

import java.util.Set;

/** Names that the operator, the agent and the manifests agree on. */
public final class Names {
    public static final String GROUP = "berth.dev";
    public static final String VERSION = "v1";

    /** The name of Berth's DRA driver. */
    public static final String DRA_DRIVER = "gpu.berth.dev";

    /** The name by which a pod refers to its ResourceClaim, and the start of that claim's own name. */
    public static final String CLAIM = "berth-gpu";

    /** The claim's request for a grant that is not divided between containers. */
    public static final String CLAIM_REQUEST = "gpu";

    public static final String SCHEDULING_GATE = "berth.dev/gpu";

    /** The variable from which NVIDIA's runtime learns the GPUs of a container. */
    public static final String VISIBLE_DEVICES = "NVIDIA_VISIBLE_DEVICES";

    /** The emptyDir behind {@code BERTH_DIR}, and where containers mount it. */
    public static final String SHARED_VOLUME = "berth-dir";

    public static final String SHARED_DIR = "/var/run/berth";

    /** The file in {@code BERTH_DIR} that the agent creates to end the wait of Berth's preStop hook. */
    public static final String MAY_STOP_FILE = ".may-stop";

    /** This annotation belongs on a Namespace. */
    public static final String MAX_PRIORITY = "berth.dev/max-priority";

    public static final String VRAM_QUOTA = "berth.dev/vram-quota";

    /** A label on a Namespace, whose pods' requests to other GPU schedulers then become requests to Berth. */
    public static final String ADOPT_LABEL = "berth.dev/adopt";

    /** An annotation on a GpuWorkload that was frozen for being idle. It is thawed if this repeats {@code status.idleSince}. */
    public static final String RESUME_REQUEST = "berth.dev/resume-request";

    /** A label on the pods of a GpuWorkload, with its name. */
    public static final String WORKLOAD_LABEL = "berth.dev/workload";

    /** A label on a GpuWorkload that mirrors a pod, with the pod's UID. */
    public static final String MIRROR_LABEL = "berth.dev/mirror-of";

    /** An annotation on the mirror of a Job's pod. It names the Job and the index that the pod works for. */
    public static final String JOB_SLOT = "berth.dev/job-slot";

    /** The Job controller counts a pod's end only while the pod has this finalizer. */
    public static final String JOB_FINALIZER = "batch.kubernetes.io/job-tracking";

    /** An administrator puts this taint on a node that is known to be switched off. */
    public static final String OUT_OF_SERVICE_TAINT = "node.kubernetes.io/out-of-service";

    /** The controllers that are known to create a pod again. */
    public static final Set<String> RECREATING_KINDS =
            Set.of("GpuWorkload", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job");

    private Names() {}

    /** Returns the name of the claim's request for one part of a grant that is divided between containers. */
    public static String claimRequestOf(int part) {
        return CLAIM_REQUEST + "-" + part;
    }
}
