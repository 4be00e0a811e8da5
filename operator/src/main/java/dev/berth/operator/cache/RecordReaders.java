package dev.berth.operator.cache;

import static java.util.Objects.requireNonNullElse;

import dev.berth.adoption.DevicePluginResources;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Names;
import dev.berth.api.PolicyValues;
import dev.berth.api.PowerPolicy;
import dev.berth.api.PowerPolicySpec;
import dev.berth.api.RequestedCheckpoint;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.Resources;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.request.InvalidValueException;
import dev.berth.request.NamespaceKey;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeSpec;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.batch.v1.JobStatus;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudgetStatus;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads the smaller kinds of object into their records. */
public final class RecordReaders {
    /** A namespace, a UID and an index are shorter than this. */
    private static final int LONGEST_SLOT = 128;

    private static final Pattern AUTOSCALER_ANNOTATION =
            Pattern.compile("(cluster-autoscaler\\.kubernetes\\.io|karpenter\\.sh|berth\\.dev)/.*");

    private RecordReaders() {}

    public static NodeRecord node(Node node) {
        NodeSpec spec = requireNonNullElse(node.getSpec(), new NodeSpec());
        List<NodeFacts.Taint> taints = Stream.concat(
                        Stream.of(NodeFacts.CORDON).filter(_ -> Boolean.TRUE.equals(spec.getUnschedulable())),
                        spec.getTaints().stream()
                                .map(taint -> new NodeFacts.Taint(
                                        taint.getKey(), requireNonNullElse(taint.getValue(), ""), taint.getEffect())))
                .distinct()
                .toList();
        NodeStatus status = requireNonNullElse(node.getStatus(), new NodeStatus());
        Resources allocatable = PodResources.read(status.getAllocatable());
        ObjectMeta meta = node.getMetadata();
        return new NodeRecord(
                meta.getUid(),
                new NodeFacts(meta.getName(), Map.copyOf(meta.getLabels()), taints, allocatable),
                allocatable.max(PodResources.read(status.getCapacity())).amounts().entrySet().stream()
                        .filter(resource -> DevicePluginResources.handsOutGpus(resource.getKey()))
                        .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue)),
                Optional.ofNullable(status.getNodeInfo())
                        .map(NodeSystemInfo::getKubeletVersion)
                        .orElse(""),
                Optional.ofNullable(status.getNodeInfo())
                        .map(NodeSystemInfo::getContainerRuntimeVersion)
                        .orElse(""),
                meta.getAnnotations().entrySet().stream()
                        .filter(annotation -> AUTOSCALER_ANNOTATION
                                .matcher(annotation.getKey())
                                .matches())
                        .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    static SliceRecord slice(ResourceSlice slice) {
        return new SliceRecord(
                slice.getMetadata().getName(),
                Optional.ofNullable(slice.getSpec().getNodeName())
                        .filter(_ ->
                                SliceRecord.GPU_DRIVER.equals(slice.getSpec().getDriver())));
    }

    static GpuNodeRecord gpuNode(GpuNode node) {
        ObjectMeta meta = node.getMetadata();
        return new GpuNodeRecord(
                meta.getName(),
                meta.getUid(),
                meta.getGeneration(),
                node.getSpec(),
                requireNonNullElse(node.getStatus(), GpuNodeStatus.NONE));
    }

    static WorkloadRecord workload(GpuWorkload workload) {
        ObjectMeta meta = workload.getMetadata();
        GpuWorkloadStatus status = requireNonNullElse(workload.getStatus(), GpuWorkloadStatus.NONE);
        Map<String, String> annotations = requireNonNullElse(meta.getAnnotations(), Map.of());
        return new WorkloadRecord(
                meta.getNamespace().intern(),
                meta.getName(),
                meta.getUid(),
                meta.getResourceVersion(),
                meta.getGeneration(),
                QueueTimes.of(workload),
                workload.getSpec().suspended(),
                meta.getDeletionTimestamp() != null,
                workload.mirroredPodUid(),
                // Users can edit a mirror's annotations, so one that names another namespace is ignored.
                Optional.ofNullable(annotations.get(Names.JOB_SLOT))
                        .filter(slot -> slot.startsWith(meta.getNamespace() + "/") && slot.length() <= LONGEST_SLOT),
                RequestedCheckpoint.askedIn(annotations),
                Optional.ofNullable(annotations.get(Names.RESUME_REQUEST))
                        .flatMap(QueueTimes::parse)
                        .map(Instant::toString),
                PodTemplate.of(workload.getSpec()),
                status);
    }

    static JobRecord job(Job job) {
        JobStatus status = requireNonNullElse(job.getStatus(), new JobStatus());
        return new JobRecord(
                job.getMetadata().getNamespace().intern(),
                job.getMetadata().getUid(),
                job.getSpec().getPodFailurePolicy() != null,
                requireNonNullElse(job.getSpec().getCompletions(), 1) > 1
                        && !"Indexed".equals(job.getSpec().getCompletionMode()),
                status.getConditions().stream()
                        .anyMatch(condition -> "True".equals(condition.getStatus())
                                && List.of("Complete", "Failed").contains(condition.getType())),
                Optional.ofNullable(job.getSpec().getCompletions()),
                requireNonNullElse(status.getSucceeded(), 0)
                        + countIndexes(requireNonNullElse(status.getFailedIndexes(), "")),
                Optional.ofNullable(status.getStartTime()).flatMap(QueueTimes::parse),
                Optional.ofNullable(status.getCompletionTime()).flatMap(QueueTimes::parse));
    }

    /** Counts a list such as {@code 1,3-5}. */
    private static int countIndexes(String list) {
        return Stream.of(list.split(","))
                .filter(range -> !range.isEmpty())
                .map(range -> range.split("-"))
                .mapToInt(ends -> Integer.parseInt(ends[ends.length - 1]) - Integer.parseInt(ends[0]) + 1)
                .sum();
    }

    static LeaseRecord lease(Lease lease) {
        return new LeaseRecord(
                lease.getMetadata().getName(),
                String.valueOf(
                        requireNonNullElse(lease.getSpec(), new LeaseSpec()).getRenewTime()));
    }

    public static NamespaceRecord namespace(Namespace namespace) {
        Map<String, String> annotations = namespace.getMetadata().getAnnotations();
        return new NamespaceRecord(
                namespace.getMetadata().getName(),
                Map.copyOf(namespace.getMetadata().getLabels()),
                Stream.of(NamespaceKey.values())
                        .filter(key -> annotations.containsKey(key.annotation()))
                        .collect(Collectors.toUnmodifiableMap(key -> key, key -> annotations.get(key.annotation()))));
    }

    static BudgetRecord budget(PodDisruptionBudget budget) {
        ObjectMeta meta = budget.getMetadata();
        PodDisruptionBudgetStatus status = budget.getStatus();
        boolean current = status != null && Objects.equals(status.getObservedGeneration(), meta.getGeneration());
        return new BudgetRecord(
                meta.getNamespace(),
                meta.getName(),
                Selectors.labels(budget.getSpec().getSelector()),
                current ? requireNonNullElse(status.getDisruptionsAllowed(), 0) : 0);
    }

    public static PolicyRecord policy(PowerPolicy policy) {
        PowerPolicySpec spec = policy.getSpec();
        Selector nodes = spec.nodeSelector() == null ? Selector.ALL : Selectors.labels(spec.nodeSelector());
        Optional<String> problem = Selectors.problem("spec.nodeSelector", nodes);
        try {
            PolicyValues.of(spec);
        } catch (InvalidValueException e) {
            problem = Optional.ofNullable(e.getMessage());
        }
        return new PolicyRecord(policy.getMetadata().getName(), nodes, spec, problem);
    }
}
