package dev.berth.cli.adopt;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.adoption.ClusterView;
import dev.berth.adoption.Containers;
import dev.berth.adoption.GpuLimitRange;
import dev.berth.adoption.GpuQuotaKeys;
import dev.berth.api.GpuStatus;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.text.Json;
import io.fabric8.kubernetes.api.model.LimitRange;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The objects that adoption depends on, as the API server listed them.
 *
 * @param nodes empty if the user may not list them
 */
record ListedCluster(
        List<JsonNode> ranges, List<JsonNode> quotas, Optional<List<JsonNode>> nodes, List<GpuNodeView> gpuNodes)
        implements ClusterView {

    /** The API server gives each container the LimitRanges' defaults before it calls any webhook. */
    void addDefaultLimits(ObjectNode pod) {
        ranges.stream()
                .flatMap(range -> range.at("/spec/limits").valueStream())
                .filter(item -> item.path("type").asText().equals("Container"))
                .flatMap(item -> item.path("default").propertyStream())
                .forEach(limit -> Containers.of(pod.path("spec"))
                        .forEach(container -> container
                                .withObject("/resources/limits")
                                .putIfAbsent(limit.getKey(), limit.getValue())));
    }

    @Override
    public List<GpuLimitRange> limitRanges() {
        return ranges.stream()
                .flatMap(range -> GpuLimitRange.of(Json.read(range, LimitRange.class)).stream())
                .toList();
    }

    @Override
    public List<String> gpuQuotas() {
        return quotas.stream()
                .filter(quota ->
                        !GpuQuotaKeys.of(Json.read(quota, ResourceQuota.class)).isEmpty())
                .map(ListedCluster::nameOf)
                .toList();
    }

    @Override
    public boolean offers(String resource) {
        return nodes.map(all -> all.stream()
                        .anyMatch(node -> !node.at("/status/allocatable")
                                .path(resource)
                                .asText("0")
                                .equals("0")))
                .orElse(true);
    }

    @Override
    public Stream<GpuStatus> gpusOn(Predicate<Map<String, String>> nodeLabels) {
        Set<String> names = nodes.orElse(List.of()).stream()
                .filter(node -> nodeLabels.test(Json.strings(node.at("/metadata/labels"))))
                .map(ListedCluster::nameOf)
                .collect(Collectors.toSet());
        return gpuNodes.stream()
                .filter(node -> names.contains(node.name()))
                .flatMap(node -> node.status().gpus().stream());
    }

    private static String nameOf(JsonNode object) {
        return object.at("/metadata/name").asText();
    }
}
