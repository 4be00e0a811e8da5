package dev.berth.operator.placement;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Counts the shapes of the requests that hold grants, as a forecast of those to come. It needs no history and no
 * configuration, and follows the cluster's work as that changes.
 */
final class RequestHistogram {
    private final Map<RequestShape, Integer> counts = new LinkedHashMap<>();
    private Map<RequestShape, Integer> weighed = Map.of();
    private int weighedTotal;
    /** The sum of the differences between the two counts of each shape. */
    private int drift;

    private FragmentationScore score = new FragmentationScore(Map.of());

    void add(RequestShape shape, int change) {
        if (shape.requirement().gpus() > 0) {
            int before = counts.getOrDefault(shape, 0);
            int base = weighed.getOrDefault(shape, 0);
            counts.compute(shape, (_, _) -> before + change == 0 ? null : before + change);
            drift += Math.abs(before + change - base) - Math.abs(before - base);
        }
    }

    /** The score to place a request by. It follows the counts in steps, so that cached costs stay valid for long. */
    FragmentationScore score() {
        if (drift > weighedTotal / 4) {
            weighed = new LinkedHashMap<>(counts);
            weighedTotal = counts.values().stream().mapToInt(Integer::intValue).sum();
            drift = 0;
            score = new FragmentationScore(weighed);
        }
        return score;
    }
}
