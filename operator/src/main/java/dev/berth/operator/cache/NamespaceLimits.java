package dev.berth.operator.cache;

import static java.util.Objects.requireNonNullElse;

import dev.berth.adoption.GpuLimitRange;
import dev.berth.adoption.GpuQuotaKeys;
import dev.berth.operator.placement.filter.Selector;
import io.fabric8.kubernetes.api.model.LimitRange;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import io.fabric8.kubernetes.api.model.ResourceQuotaSpec;
import io.fabric8.kubernetes.api.model.ResourceQuotaStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * What ResourceQuotas and LimitRanges say about GPUs. The API server cannot apply that to Berth's pods, whose GPU limits
 * are zero, so the operator does. Any thread may read this.
 */
public final class NamespaceLimits {
    /** The entries of one ResourceQuota or LimitRange that concern GPUs. */
    public record Entries<E>(String namespace, List<E> entries) {}

    /**
     * One entry of a ResourceQuota.
     *
     * @param leftMilli the hard limit less what the API server counts itself, which is the pods that are not Berth's
     * @param scopes selects pods by {@link GpuPod#quotaScopes}
     */
    public record Quota(String name, String key, String hard, long leftMilli, Selector scopes) {}

    private final ObjectCache<ResourceQuota, Entries<Quota>> quotas =
            new ObjectCache<>(ResourceQuota.class, NamespaceLimits::readQuota);
    private final ObjectCache<LimitRange, Entries<GpuLimitRange>> ranges = new ObjectCache<>(
            LimitRange.class, range -> new Entries<>(range.getMetadata().getNamespace(), GpuLimitRange.of(range)));
    private final Function<String, List<Quota>> quotasByNamespace = byNamespace(quotas);
    private final Function<String, List<GpuLimitRange>> rangesByNamespace = byNamespace(ranges);

    public ObjectCache<ResourceQuota, Entries<Quota>> quotas() {
        return quotas;
    }

    public ObjectCache<LimitRange, Entries<GpuLimitRange>> ranges() {
        return ranges;
    }

    public List<Quota> quotasOf(String namespace) {
        return quotasByNamespace.apply(namespace);
    }

    public List<GpuLimitRange> rangesOf(String namespace) {
        return rangesByNamespace.apply(namespace);
    }

    private static <E> Function<String, List<E>> byNamespace(ObjectCache<?, Entries<E>> objects) {
        Map<String, List<E>> index = new ConcurrentHashMap<>();
        objects.listen((before, after) ->
                index.compute(after.or(() -> before).orElseThrow().namespace(), (_, known) -> {
                    List<E> entries = new ArrayList<>(requireNonNullElse(known, List.of()));
                    before.ifPresent(old -> entries.removeAll(old.entries()));
                    after.ifPresent(next -> entries.addAll(next.entries()));
                    return entries.isEmpty() ? null : List.copyOf(entries);
                }));
        return namespace -> index.getOrDefault(namespace, List.of());
    }

    private static Entries<Quota> readQuota(ResourceQuota quota) {
        ResourceQuotaSpec spec = requireNonNullElse(quota.getSpec(), new ResourceQuotaSpec());
        Map<String, Quantity> used =
                requireNonNullElse(quota.getStatus(), new ResourceQuotaStatus()).getUsed();
        return new Entries<>(
                quota.getMetadata().getNamespace(),
                GpuQuotaKeys.of(quota).stream()
                        .map(key -> new Quota(
                                quota.getMetadata().getName(),
                                key,
                                String.valueOf(spec.getHard().get(key)),
                                milli(spec.getHard(), key) - milli(used, key),
                                scopes(spec)))
                        .toList());
    }

    private static Selector scopes(ResourceQuotaSpec spec) {
        return new Selector(Stream.concat(
                        spec.getScopes().stream().map(scope -> new Selector.Requirement(scope, "Exists", List.of())),
                        Stream.ofNullable(spec.getScopeSelector())
                                .flatMap(selector -> selector.getMatchExpressions().stream())
                                .map(each -> new Selector.Requirement(
                                        each.getScopeName(), each.getOperator(), each.getValues())))
                .toList());
    }

    private static long milli(Map<String, Quantity> amounts, String key) {
        return PodResources.read(amounts).amount(key);
    }
}
