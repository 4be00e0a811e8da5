package dev.berth.operator.webhook;

import dev.berth.adoption.ClusterView;
import dev.berth.adoption.GpuLimitRange;
import dev.berth.api.GpuStatus;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.NamespaceLimits;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Answers adoption's questions about one namespace from the operator's cache. */
record CachedClusterView(ClusterCache cache, String namespace) implements ClusterView {
    @Override
    public List<GpuLimitRange> limitRanges() {
        return cache.limits().rangesOf(namespace);
    }

    @Override
    public List<String> gpuQuotas() {
        return cache.limits().quotasOf(namespace).stream()
                .map(NamespaceLimits.Quota::name)
                .distinct()
                .toList();
    }

    @Override
    public boolean offers(String resource) {
        return cache.nodes().records().stream()
                .anyMatch(node -> node.facts().allocatable().amount(resource) > 0);
    }

    @Override
    public Stream<GpuStatus> gpusOn(Predicate<Map<String, String>> nodeLabels) {
        return cache.nodes().records().stream()
                .filter(node -> nodeLabels.test(node.facts().labels()))
                .flatMap(node -> cache.gpuNodes().named(node.facts().name()).stream())
                .flatMap(node -> node.status().gpus().stream());
    }
}
