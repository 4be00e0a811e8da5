package dev.berth.operator.placement.filter;

import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;

/** Amounts by resource name, in thousandths of the resource's unit. */
public record Resources(Map<String, Long> amounts) {
    public static final Resources NONE = new Resources(Map.of());

    public long amount(String resource) {
        return amounts.getOrDefault(resource, 0L);
    }

    public Resources plus(Resources other) {
        return combine(other, Long::sum);
    }

    public Resources minus(Resources other) {
        return combine(other, (mine, theirs) -> mine - theirs);
    }

    public Resources max(Resources other) {
        return combine(other, Math::max);
    }

    /** The first resource, by name, of which this asks for more than is free. */
    public Optional<String> shortageIn(Resources free) {
        return amounts.entrySet().stream()
                .filter(need -> need.getValue() > 0 && need.getValue() > free.amounts.getOrDefault(need.getKey(), 0L))
                .map(Map.Entry::getKey)
                .min(Comparator.naturalOrder());
    }

    private Resources combine(Resources other, BiFunction<Long, Long, Long> operation) {
        Map<String, Long> result = new HashMap<>(amounts);
        other.amounts.forEach(
                (name, amount) -> result.put(name, operation.apply(amounts.getOrDefault(name, 0L), amount)));
        return new Resources(Map.copyOf(result));
    }
}
