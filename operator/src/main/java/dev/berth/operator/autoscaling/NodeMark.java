package dev.berth.operator.autoscaling;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.operator.cache.NodeRecord;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What Berth writes on a Node for an autoscaler. One more annotation lists the marks that Berth has set, so that it never
 * removes one that an administrator set before.
 */
public enum NodeMark {
    /** Cluster Autoscaler does not remove the node. */
    SCALE_DOWN_DISABLED("cluster-autoscaler.kubernetes.io/scale-down-disabled"),

    /** Karpenter neither consolidates the node nor replaces it for drift. */
    DO_NOT_DISRUPT("karpenter.sh/do-not-disrupt"),

    /** This label keeps the placeholders for Karpenter off the node. */
    STARTED("berth.dev/started"),

    /**
     * Cluster Autoscaler takes a node with its cloud's GPU label for unready until a GPU resource is allocatable. Of the
     * resources that it accepts, this is the one that no Linux pod asks for, so it brings no pod to the node.
     */
    GPU_READY("microsoft.com/directx");

    private static final String LIST = "berth.dev/autoscaler-marks";

    private final String key;

    NodeMark(String key) {
        this.key = key;
    }

    /** Returns the merge patch for {@code nodes/status} after which Berth's marks are these, unless they already are. */
    public static Optional<ObjectNode> patch(NodeRecord node, Set<NodeMark> wanted) {
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        Set<NodeMark> owned = setByBerthOn(node);
        for (NodeMark mark : values()) {
            if (wanted.contains(mark) && !mark.isOn(node)) {
                mark.write(patch, true);
                owned.add(mark);
            } else if (!wanted.contains(mark) && owned.remove(mark)) {
                mark.write(patch, false);
            }
        }
        if (patch.isEmpty()) {
            return Optional.empty();
        }
        patch.withObject("/metadata").put("uid", node.uid());
        patch.withObject("/metadata/annotations")
                .put(
                        LIST,
                        owned.isEmpty()
                                ? null
                                : owned.stream().map(mark -> mark.key).collect(Collectors.joining(",")));
        return Optional.of(patch);
    }

    static Set<NodeMark> wantedOn(PoolNode node, boolean shared, Autoscaler autoscaler) {
        Set<NodeMark> marks = EnumSet.noneOf(NodeMark.class);
        if (node.inUse() && autoscaler != Autoscaler.NONE) {
            marks.add(autoscaler == Autoscaler.KARPENTER ? DO_NOT_DISRUPT : SCALE_DOWN_DISABLED);
        }
        if (node.started() && autoscaler == Autoscaler.KARPENTER) {
            marks.add(STARTED);
        }
        // The mark stays while the agent restarts. The GPU labels of GKE, EKS, AKS and Cluster API all end in one word.
        if (autoscaler == Autoscaler.CLUSTER_AUTOSCALER
                && shared
                && (node.usable() || setByBerthOn(node.node()).contains(GPU_READY))
                && node.facts().labels().keySet().stream().anyMatch(label -> label.endsWith("accelerator"))) {
            marks.add(GPU_READY);
        }
        return marks;
    }

    String key() {
        return key;
    }

    boolean isOn(NodeRecord node) {
        return switch (this) {
            case SCALE_DOWN_DISABLED, DO_NOT_DISRUPT ->
                "true".equals(node.autoscalerAnnotations().get(key));
            case STARTED -> node.facts().labels().containsKey(key);
            case GPU_READY -> node.facts().allocatable().amount(key) > 0;
        };
    }

    private void write(ObjectNode patch, boolean on) {
        List<String> places = switch (this) {
            case SCALE_DOWN_DISABLED, DO_NOT_DISRUPT -> List.of("/metadata/annotations");
            case STARTED -> List.of("/metadata/labels");
            case GPU_READY -> List.of("/status/capacity", "/status/allocatable");
        };
        String value = this == GPU_READY ? "1" : "true";
        places.forEach(place -> patch.withObject(place).put(key, on ? value : null));
    }

    private static Set<NodeMark> setByBerthOn(NodeRecord node) {
        List<String> keys =
                List.of(node.autoscalerAnnotations().getOrDefault(LIST, "").split(",", -1));
        Set<NodeMark> marks = EnumSet.allOf(NodeMark.class);
        marks.removeIf(mark -> !keys.contains(mark.key));
        return marks;
    }
}
