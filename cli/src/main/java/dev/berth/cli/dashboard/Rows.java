package dev.berth.cli.dashboard;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.FreezeReport;
import dev.berth.api.GpuNodeStatus;
import dev.berth.cli.text.Json;
import java.util.List;
import java.util.stream.Stream;

/**
 * Cuts Berth's objects down to the fields that the page shows. A pod's template, which may hold secrets, is not among
 * them. {@code dashboard/src/model.ts} has the same shapes, and {@link ClusterWatcher} names the fields that are not decoded at all.
 */
final class Rows {
    private Rows() {}

    static ObjectNode workload(WatchedObject workload) {
        ObjectNode row = pick(
                workload.status(),
                "state",
                "reason",
                "message",
                "priority",
                "queue",
                "queuePosition",
                "queuedAt",
                "vram",
                "podUid",
                "node",
                "vramUsedMiB",
                "mlPhase",
                "preemptions");
        return row.put("namespace", workload.metadata().getNamespace())
                .put("name", workload.metadata().getName())
                .put("createdAt", workload.metadata().getCreationTimestamp());
    }

    static ObjectNode queue(WatchedObject queue) {
        ObjectNode row = pick(queue.spec(), "parent", "guarantee", "limit", "weight");
        row.setAll(pick(queue.status(), "usedGpus", "fairShareGpus", "waiting", "namespaces"));
        row.set(
                "problems",
                Json.tree(problems(queue)
                        .map(condition -> condition.path("message").asText())
                        .toList()));
        return row.put("name", queue.metadata().getName());
    }

    static ObjectNode node(WatchedObject node) {
        ObjectNode row = Json.object().put("name", node.metadata().getName());
        problems(node)
                .filter(condition -> condition.path("type").asText().equals(GpuNodeStatus.READY))
                .forEach(condition ->
                        row.put("problem", condition.path("message").asText()));
        row.putArray("gpus")
                .addAll(node.status()
                        .path("gpus")
                        .valueStream()
                        .map(gpu -> gpu(gpu, node.status()))
                        .toList());
        return row;
    }

    private static ObjectNode gpu(JsonNode gpu, JsonNode node) {
        ObjectNode row = pick(
                gpu,
                "index",
                "model",
                "usableMiB",
                "grantedMiB",
                "usedMiB",
                "otherMiB",
                "available",
                "reason",
                "mlPhase");
        row.setAll(pick(gpu.path("energy"), "powerW"));
        if (gpu.has("fault")) {
            row.set("fault", pick(gpu.path("fault"), "action", "xid"));
        }
        ArrayNode grants = row.putArray("grants");
        ArrayNode frozen = row.putArray("frozen");
        for (JsonNode grant : node.path("grants")) {
            if (grant.path("accepted").asBoolean()) {
                boolean isFrozen = grant.at("/freeze/state").asText().equals(FreezeReport.State.Frozen.name());
                (isFrozen ? frozen : grants).addAll(usesOf(grant, gpu));
            }
        }
        ArrayNode unmanaged = row.putArray("unmanagedPods");
        node.path("unmanagedPods").forEach(pod -> unmanaged.addAll(usesOf(pod, gpu)));
        return row;
    }

    /** What the pod of a grant, or an unmanaged pod, has on this GPU. */
    private static List<ObjectNode> usesOf(JsonNode holder, JsonNode gpu) {
        return holder.path("gpus")
                .valueStream()
                .filter(use -> use.path("uuid").equals(gpu.path("uuid")))
                .map(use -> pick(holder.path("pod"), "namespace", "name", "uid")
                        .<ObjectNode>setAll(pick(use, "vramMiB", "usedMiB")))
                .toList();
    }

    private static Stream<JsonNode> problems(WatchedObject object) {
        return object.status()
                .path("conditions")
                .valueStream()
                .filter(condition -> condition.path("status").asText().equals("False"));
    }

    static ObjectNode pick(JsonNode object, String... fields) {
        ObjectNode picked = Json.object();
        for (String field : fields) {
            if (object.hasNonNull(field)) {
                picked.set(field, object.get(field));
            }
        }
        return picked;
    }
}
