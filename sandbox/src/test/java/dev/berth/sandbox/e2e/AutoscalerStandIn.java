package dev.berth.sandbox.e2e;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * One node pool of Cluster Autoscaler or Karpenter, with the rules of their source that bear on Berth. A sandbox's node
 * counts as bought while it has the pool's labels.
 */
final class AutoscalerStandIn {
    private static final String HOSTNAME = "kubernetes.io/hostname";
    private static final String CLOUD_GPU_LABEL = "cloud.google.com/gke-accelerator";
    private static final List<String> GPU_RESOURCES = List.of("nvidia.com/gpu", "microsoft.com/directx");

    /** A node in the autoscaler's simulation. */
    private record Simulated(Map<String, String> labels, Map<String, Quantity> allocatable, List<Pod> pods) {}

    private final KubernetesClient client;
    private final boolean karpenter;
    private final Map<String, String> poolLabels;

    /** What the pods asked for that each node was bought for. */
    private final Map<String, Set<String>> requested = new HashMap<>();

    private int purchases;

    AutoscalerStandIn(KubernetesClient client, boolean karpenter, String team) {
        this.client = client;
        this.karpenter = karpenter;
        this.poolLabels = Map.of("nvidia.com/gpu.present", "true", CLOUD_GPU_LABEL, "nvidia-tesla-t4", "team", team);
    }

    int purchases() {
        return purchases;
    }

    /** Buys nodes for the unschedulable pods that fit neither a node nor one that is on its way. */
    void scaleUp() {
        List<Node> pool = pool();
        List<Simulated> nodes = pool.stream()
                .map(node -> isReady(node) || karpenter ? simulated(node) : template(pool))
                .collect(Collectors.toCollection(ArrayList::new));
        for (Pod pod : client.pods()
                .inAnyNamespace()
                .withField("spec.nodeName", "")
                .list()
                .getItems()) {
            if (!isProvisionable(pod)) {
                continue;
            }
            Simulated target =
                    nodes.stream().filter(node -> fits(pod, node)).findFirst().orElse(null);
            if (target == null && fits(pod, template(pool))) {
                target = template(pool);
                nodes.add(target);
                buyFor(pod);
            }
            if (target != null) {
                target.pods.add(pod);
            }
        }
    }

    /** Removes each node that is not marked and has only DaemonSets' pods. Karpenter leaves a node that it has not initialized. */
    void scaleDown() {
        String keep =
                karpenter ? "karpenter.sh/do-not-disrupt" : "cluster-autoscaler.kubernetes.io/scale-down-disabled";
        for (Node node : pool()) {
            if (!"true".equals(node.getMetadata().getAnnotations().get(keep))
                    && (!karpenter || isReady(node))
                    && client
                            .pods()
                            .inAnyNamespace()
                            .withField("spec.nodeName", node.getMetadata().getName())
                            .list()
                            .getItems()
                            .stream()
                            .allMatch(AutoscalerStandIn::belongsToDaemonSet)) {
                remove(node.getMetadata().getName());
            }
        }
    }

    void remove(String node) {
        label(node, _ -> null);
    }

    List<Node> pool() {
        return client.nodes().withLabel("nvidia.com/gpu.present").list().getItems();
    }

    /** Karpenter waits for each resource that it bought the node for, and Cluster Autoscaler for any GPU resource. */
    boolean isReady(Node node) {
        Predicate<String> allocatable = name -> amount(node.getStatus().getAllocatable(), name) > 0;
        return karpenter
                ? requested.getOrDefault(node.getMetadata().getName(), Set.of()).stream()
                        .allMatch(allocatable)
                : !node.getMetadata().getLabels().containsKey(CLOUD_GPU_LABEL)
                        || GPU_RESOURCES.stream().anyMatch(allocatable);
    }

    /** A purchase past the sandbox's nodes is counted, so that a test sees it. */
    private void buyFor(Pod pod) {
        purchases++;
        client.nodes().withoutLabel("nvidia.com/gpu.present").list().getItems().stream()
                .findFirst()
                .ifPresent(node -> {
                    requested.put(node.getMetadata().getName(), requests(pod).keySet());
                    label(node.getMetadata().getName(), UnaryOperator.identity());
                });
    }

    private void label(String node, UnaryOperator<String> value) {
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        poolLabels.forEach((key, each) -> patch.withObject("/metadata/labels").put(key, value.apply(each)));
        client.nodes().withName(node).patch(PatchContext.of(PatchType.JSON_MERGE), patch.toString());
    }

    /** Cluster Autoscaler copies a ready node if it has one. Otherwise the cloud describes the instance type. */
    private Simulated template(List<Node> pool) {
        Simulated node = pool.stream()
                .filter(each -> !karpenter && isReady(each))
                .findFirst()
                .map(AutoscalerStandIn::simulated)
                .orElseGet(() -> new Simulated(
                        new HashMap<>(poolLabels),
                        Map.of(
                                "cpu",
                                new Quantity("8"),
                                "memory",
                                new Quantity("32Gi"),
                                "nvidia.com/gpu",
                                new Quantity("1")),
                        new ArrayList<>()));
        node.labels.put(HOSTNAME, "template-" + UUID.randomUUID());
        return node;
    }

    private static Simulated simulated(Node node) {
        return new Simulated(
                new HashMap<>(node.getMetadata().getLabels()), node.getStatus().getAllocatable(), new ArrayList<>());
    }

    /** Neither autoscaler sees a gated pod, and Karpenter ignores one that names hosts. */
    private boolean isProvisionable(Pod pod) {
        return !belongsToDaemonSet(pod)
                && pod.getStatus().getConditions().stream()
                        .anyMatch(each ->
                                each.getType().equals("PodScheduled") && "Unschedulable".equals(each.getReason()))
                && !(karpenter
                        && terms(pod).stream()
                                .flatMap(List::stream)
                                .anyMatch(rule -> rule.getKey().equals(HOSTNAME)));
    }

    private static boolean belongsToDaemonSet(Pod pod) {
        return pod.getMetadata().getOwnerReferences().stream()
                .anyMatch(owner -> owner.getKind().equals("DaemonSet"));
    }

    private static boolean fits(Pod pod, Simulated node) {
        boolean repelled = Optional.ofNullable(pod.getSpec().getAffinity().getPodAntiAffinity()).stream()
                .flatMap(affinity -> affinity.getRequiredDuringSchedulingIgnoredDuringExecution().stream())
                .anyMatch(term -> node.pods.stream()
                        .anyMatch(other -> has(
                                other.getMetadata().getLabels(),
                                term.getLabelSelector().getMatchLabels())));
        return !repelled
                && has(node.labels, pod.getSpec().getNodeSelector())
                && terms(pod).stream().anyMatch(term -> term.stream().allMatch(rule -> holds(rule, node.labels)))
                && requests(pod).keySet().stream()
                        .allMatch(name -> amount(requests(pod), name) <= amount(node.allocatable, name));
    }

    private static boolean holds(NodeSelectorRequirement rule, Map<String, String> labels) {
        return switch (rule.getOperator()) {
            case "In" -> rule.getValues().contains(labels.get(rule.getKey()));
            case "NotIn" -> !rule.getValues().contains(labels.get(rule.getKey()));
            case "Exists" -> labels.containsKey(rule.getKey());
            case "DoesNotExist" -> !labels.containsKey(rule.getKey());
            default -> throw new IllegalArgumentException(rule.getOperator());
        };
    }

    private static List<List<NodeSelectorRequirement>> terms(Pod pod) {
        return pod
                .getSpec()
                .getAffinity()
                .getNodeAffinity()
                .getRequiredDuringSchedulingIgnoredDuringExecution()
                .getNodeSelectorTerms()
                .stream()
                .map(term -> term.getMatchExpressions())
                .toList();
    }

    private static Map<String, Quantity> requests(Pod pod) {
        return pod.getSpec().getContainers().getFirst().getResources().getRequests();
    }

    private static double amount(Map<String, Quantity> amounts, String name) {
        return amounts.getOrDefault(name, new Quantity("0"))
                .getNumericalAmount()
                .doubleValue();
    }

    private static boolean has(Map<String, String> labels, Map<String, String> wanted) {
        return labels.entrySet().containsAll(wanted.entrySet());
    }
}
