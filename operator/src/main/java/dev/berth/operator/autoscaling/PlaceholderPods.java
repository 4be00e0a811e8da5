package dev.berth.operator.autoscaling;

import dev.berth.api.PodRef;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.AffinityBuilder;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.PreferredSchedulingTerm;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.TolerationBuilder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Builds the pods that ask an autoscaler for one node each. A placeholder names a scheduler that does not exist, so it is
 * never bound. It does not ask for {@code nvidia.com/gpu}, which Berth's nodes lack: Cluster Autoscaler would find that no
 * copy of such a node helps, and Karpenter would wait for ever for the resource to appear on the node that it bought.
 */
public final class PlaceholderPods {
    /** Its value is the same for the placeholders that must not share a node. */
    public static final String LABEL = "berth.dev/placeholder";

    private static final String NAME = "berth-placeholder";

    /** No scheduler sees a placeholder, so Berth says what the autoscalers wait for. */
    static final Map<String, Object> UNSCHEDULABLE = Map.of(
            "status",
            Map.of(
                    "conditions",
                    List.of(
                            Map.of(
                                    "type", "PodScheduled",
                                    "status", "False",
                                    "reason", "Unschedulable",
                                    "message",
                                            "This pod asks the autoscaler for a GPU node for Berth's waiting pods. It never runs."))));

    private final AutoscalingConfig config;
    private final Autoscaler autoscaler;
    private final List<NodeSelectorRequirement> onlyNewNodes;

    /**
     * The autoscaler must find that a placeholder fits no node that has started. Cluster Autoscaler gives an imagined node all the
     * labels of a real one but its host name, and Karpenter ignores a pod that names hosts, so each needs a rule of its own.
     */
    PlaceholderPods(AutoscalingConfig config, Autoscaler autoscaler, List<PoolNode> nodes) {
        this.config = config;
        this.autoscaler = autoscaler;
        List<String> started = nodes.stream()
                .filter(PoolNode::started)
                .map(node -> node.facts()
                        .labels()
                        .getOrDefault(PoolNode.HOSTNAME, node.facts().name()))
                .toList();
        if (autoscaler == Autoscaler.KARPENTER) {
            onlyNewNodes = List.of(requirement(NodeMark.STARTED.key(), "DoesNotExist", List.of()));
        } else {
            onlyNewNodes = List.of(requirement(PoolNode.HOSTNAME, started.isEmpty() ? "Exists" : "NotIn", started));
        }
    }

    /** Returns the requests' pods. A pod's spec cannot change, so its name follows from its spec. */
    Map<String, Placeholder> of(List<NodeRequest> requests) {
        Map<String, Placeholder> pods = new LinkedHashMap<>();
        Map<String, Integer> counts = new HashMap<>();
        String nodesHash = hash(List.of(config.image(), new TreeMap<>(config.nodeLabels()), onlyNewNodes));
        for (NodeRequest request : requests) {
            String prefix = NAME + "-"
                    + hash(List.of(nodesHash, request.requirements(), amounts(request), preferences(request)));
            String name = prefix + "-" + counts.merge(prefix, 1, Integer::sum);
            pods.put(name, new Placeholder(request.waiters().getFirst().pod(), () -> pod(name, request)));
        }
        return pods;
    }

    /** A pod that should exist, and the first of the waiting pods that it stands for. */
    record Placeholder(PodRef waiter, Supplier<Pod> pod) {}

    private Pod pod(String name, NodeRequest request) {
        Map<String, String> labels = Map.of(LABEL, hash(request.requirements()));
        PodSpec spec = new PodSpecBuilder()
                .withSchedulerName(NAME)
                .withNodeSelector(config.nodeLabels())
                .withAffinity(affinity(request, labels))
                .withTolerations(request.requirements().tolerations().stream()
                        .map(each -> new TolerationBuilder()
                                .withKey(each.key())
                                .withOperator(each.operator())
                                .withValue(each.value())
                                .withEffect(each.effect())
                                .build())
                        .toList())
                .withContainers(container(request))
                .withAutomountServiceAccountToken(false)
                .withTerminationGracePeriodSeconds(0L)
                .withNewSecurityContext()
                .withRunAsNonRoot(true)
                .withNewSeccompProfile()
                .withType("RuntimeDefault")
                .endSeccompProfile()
                .endSecurityContext()
                .build();
        return new PodBuilder()
                .withNewMetadata()
                .withName(name)
                .withNamespace(config.namespace())
                .withLabels(labels)
                .endMetadata()
                .withSpec(spec)
                .build();
    }

    private Affinity affinity(NodeRequest request, Map<String, String> labels) {
        return new AffinityBuilder()
                .withNewNodeAffinity()
                .withNewRequiredDuringSchedulingIgnoredDuringExecution()
                .withNodeSelectorTerms(request.requirements().terms().stream()
                        .map(term -> term(Stream.concat(
                                        term.requirements().stream()
                                                .map(each -> requirement(each.key(), each.operator(), each.values())),
                                        onlyNewNodes.stream())
                                .toList()))
                        .toList())
                .endRequiredDuringSchedulingIgnoredDuringExecution()
                .withPreferredDuringSchedulingIgnoredDuringExecution(preferences(request))
                .endNodeAffinity()
                .withNewPodAntiAffinity()
                .addNewRequiredDuringSchedulingIgnoredDuringExecution()
                .withTopologyKey(PoolNode.HOSTNAME)
                .withNewLabelSelector()
                .withMatchLabels(labels)
                .endLabelSelector()
                .endRequiredDuringSchedulingIgnoredDuringExecution()
                .endPodAntiAffinity()
                .build();
    }

    /** Karpenter takes the heaviest preference for a requirement, and drops it if no instance type meets it. */
    private List<PreferredSchedulingTerm> preferences(NodeRequest request) {
        if (autoscaler != Autoscaler.KARPENTER) {
            return List.of();
        }
        return List.of(
                new PreferredSchedulingTerm(
                        term(List.of(
                                atLeast("karpenter.k8s.aws/instance-gpu-count", request.gpus()),
                                atLeast("karpenter.k8s.aws/instance-gpu-memory", Math.max(1, request.gpuMiB())))),
                        2),
                new PreferredSchedulingTerm(
                        term(List.of(atLeast("karpenter.azure.com/sku-gpu-count", request.gpus()))), 1));
    }

    private Container container(NodeRequest request) {
        Map<String, Quantity> amounts = new TreeMap<>();
        amounts(request).forEach((name, milli) -> amounts.put(name, new Quantity(milli + "m")));
        return new ContainerBuilder()
                .withName("placeholder")
                .withImage(config.image())
                .withNewResources()
                .withRequests(amounts)
                .withLimits(amounts)
                .endResources()
                .withNewSecurityContext()
                .withAllowPrivilegeEscalation(false)
                .withReadOnlyRootFilesystem(true)
                .withNewCapabilities()
                .withDrop("ALL")
                .endCapabilities()
                .endSecurityContext()
                .build();
    }

    private static SortedMap<String, Long> amounts(NodeRequest request) {
        SortedMap<String, Long> amounts = new TreeMap<>(request.resources().amounts());
        amounts.entrySet()
                .removeIf(each -> each.getValue() <= 0 || each.getKey().equals("pods"));
        return amounts;
    }

    private static NodeSelectorTerm term(List<NodeSelectorRequirement> requirements) {
        return new NodeSelectorTerm(requirements, List.of());
    }

    private static NodeSelectorRequirement atLeast(String label, long least) {
        return requirement(label, "Gt", List.of(Long.toString(least - 1)));
    }

    private static NodeSelectorRequirement requirement(String key, String operator, List<String> values) {
        return new NodeSelectorRequirement(key, operator, values);
    }

    private static String hash(Object value) {
        return UUID.nameUUIDFromBytes(value.toString().getBytes(StandardCharsets.UTF_8))
                .toString()
                .substring(24);
    }
}
