package dev.berth.operator.planning;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The kinds of request seen so far, which stand for those to come. It starts from the pods that are running, so it
 * needs no history and no configuration, and follows the cluster's work as that changes.
 */
final class Mix {
    private final Map<Ask, Integer> counts = new LinkedHashMap<>();
    private Map<Ask, Integer> weighed = Map.of();
    private int weighedTotal;
    private int drift;
    private Stranding stranding = new Stranding(Map.of());

    /** Starts counting again from these. */
    void recount(List<Ask> running) {
        counts.clear();
        running.forEach(this::count);
        Map<Ask, Integer> change = new HashMap<>(counts);
        weighed.forEach((ask, count) -> change.merge(ask, -count, Integer::sum));
        drift = change.values().stream().mapToInt(Math::abs).sum();
    }

    /** The measure to place this request by. It follows the counts in steps, so that it is mostly the same object. */
    Stranding observe(Ask ask) {
        count(ask);
        if (drift > weighedTotal / 4) {
            weighed = new LinkedHashMap<>(counts);
            weighedTotal = counts.values().stream().mapToInt(Integer::intValue).sum();
            drift = 0;
            stranding = new Stranding(weighed);
        }
        return stranding;
    }

    private void count(Ask ask) {
        if (ask.demand().gpus() > 0) {
            drift += counts.merge(ask, 1, Integer::sum) > weighed.getOrDefault(ask, 0) ? 1 : -1;
        }
    }
}
