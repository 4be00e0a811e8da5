package dev.berth.adoption;

import dev.berth.request.GpuResource;
import dev.berth.request.InvalidValueException;
import io.fabric8.kubernetes.api.model.LimitRange;
import io.fabric8.kubernetes.api.model.LimitRangeItem;
import io.fabric8.kubernetes.api.model.Quantity;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What one item of a LimitRange says about one {@link GpuResource}.
 *
 * @param refusesZero the item has a minimum or a ratio, which a limit of zero does not meet
 */
public record GpuLimitRange(String name, String resource, boolean perPod, Optional<Long> max, boolean refusesZero) {
    public static List<GpuLimitRange> of(LimitRange range) {
        List<GpuLimitRange> entries = new ArrayList<>();
        for (LimitRangeItem item : Stream.ofNullable(range.getSpec())
                .flatMap(spec -> spec.getLimits().stream())
                .toList()) {
            for (GpuResource resource : GpuResource.values()) {
                String key = resource.key();
                Optional<Long> max = amount(item.getMax(), key);
                boolean refusesZero = amount(item.getMin(), key).orElse(0L) > 0
                        || item.getMaxLimitRequestRatio().containsKey(key);
                if (max.isPresent() || refusesZero) {
                    entries.add(new GpuLimitRange(
                            range.getMetadata().getName(), key, "Pod".equals(item.getType()), max, refusesZero));
                }
            }
        }
        return entries;
    }

    /**
     * Does what the API server would have done, had it seen the limits before Berth set them to zero.
     *
     * @throws InvalidValueException if the LimitRange does not allow them
     */
    void check(ContainerGpus asked) {
        long amount = (perPod
                        ? Stream.of(asked.totals())
                        : asked.parts().stream().map(ContainerGpus.Part::limits))
                .mapToLong(limits -> limits.getOrDefault(resource, 0L))
                .reduce(0, Math::max);
        if (max.isPresent() && amount > max.get()) {
            throw new InvalidValueException("%s: %s is above the maximum of %s for a %s in the LimitRange %s"
                    .formatted(resource, amount, max.get(), perPod ? "pod" : "container", name));
        }
        if (refusesZero) {
            throw new InvalidValueException(
                    "%s: Berth must set this limit to 0, which the LimitRange %s does not allow; remove its min and maxLimitRequestRatio for this resource"
                            .formatted(resource, name));
        }
    }

    private static Optional<Long> amount(Map<String, Quantity> amounts, String key) {
        return Optional.ofNullable(amounts.get(key))
                .map(quantity -> quantity.getNumericalAmount()
                        .min(BigDecimal.valueOf(Long.MAX_VALUE))
                        .longValue());
    }
}
