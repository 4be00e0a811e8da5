package dev.berth.operator.cluster;

import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.Grant;
import dev.berth.api.Names;
import dev.berth.operator.state.GpuNodeRecord;
import dev.berth.operator.state.NodeRecord;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The operator's writes to GpuNodes. */
public final class GpuNodeWriter {
    private static final String PATH = "/apis/" + Names.GROUP + "/" + Names.VERSION + "/gpunodes";

    private final Api api;
    private final Table<GpuNode, GpuNodeRecord> gpuNodes;

    public GpuNodeWriter(Api api, Table<GpuNode, GpuNodeRecord> gpuNodes) {
        this.api = api;
        this.gpuNodes = gpuNodes;
    }

    public GpuNode create(NodeRecord node, GpuNodeSpec spec) {
        String name = node.facts().name();
        GpuNode gpuNode = new GpuNode();
        gpuNode.setMetadata(new ObjectMetaBuilder()
                .withName(name)
                .withOwnerReferences(new OwnerReference("v1", null, null, "Node", name, node.uid()))
                .build());
        gpuNode.setSpec(spec);
        return api.client().resource(gpuNode).create();
    }

    /**
     * Writes the operator's fields. It tests the generation and not the resourceVersion, which each of the agent's
     * reports changes; and the UID, because a GpuNode made again starts at generation 1.
     */
    public void update(GpuNodeRecord seen, GpuNodeSpec spec) {
        List<Map<String, Object>> patch = new ArrayList<>();
        patch.add(step("test", "/metadata/uid", seen.uid()));
        patch.add(step("test", "/metadata/generation", seen.generation()));
        // This stops the API server from tracking who owns each field, which slows every write of both programs.
        patch.add(step("add", "/metadata/managedFields", List.of(Map.of())));
        patch.addAll(grantSteps(seen.spec().grants(), spec.grants()));
        if (!spec.policyOrDefaults().equals(seen.spec().policy())) {
            patch.add(step("add", "/spec/policy", spec.policyOrDefaults()));
        }
        patch.add(step("add", "/spec/devicePlugin", spec.devicePlugin()));
        if (spec.policyName() != null) {
            patch.add(step("add", "/spec/policyName", spec.policyName()));
        } else if (seen.spec().policyName() != null) {
            patch.add(Map.of("op", "remove", "path", "/spec/policyName"));
        }
        gpuNodes.assume(api.patch(PATH + "/" + seen.name(), Api.JSON_PATCH, patch, GpuNode.class));
    }

    public void delete(GpuNodeRecord seen) {
        api.send("DELETE", PATH + "/" + seen.name(), Api.JSON, Map.of("preconditions", Map.of("uid", seen.uid())));
    }

    /** New grants alone are appended, which costs the API server less than the whole list. */
    private static List<Map<String, Object>> grantSteps(List<Grant> seen, List<Grant> wanted) {
        if (seen.isEmpty()
                || wanted.size() < seen.size()
                || !wanted.subList(0, seen.size()).equals(seen)) {
            return List.of(step("add", "/spec/grants", wanted));
        }
        return wanted.stream()
                .skip(seen.size())
                .map(grant -> step("add", "/spec/grants/-", grant))
                .toList();
    }

    private static Map<String, Object> step(String operation, String path, Object value) {
        return Map.of("op", operation, "path", path, "value", value);
    }
}
