package dev.berth.operator.usage;

import dev.berth.api.PodRef;
import dev.berth.api.Prices;
import dev.berth.operator.cache.GpuPod;
import dev.berth.usage.Price;
import dev.berth.usage.UsageKey;
import dev.berth.usage.UsageTable;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Says whose usage a pod's is. */
public final class UsageAttribution {

    private final Function<String, Optional<GpuPod>> podsByUid;

    private final Function<String, Optional<String>> queuesByNamespace;

    public UsageAttribution(
            Function<String, Optional<GpuPod>> podsByUid, Function<String, Optional<String>> queuesByNamespace) {
        this.podsByUid = podsByUid;
        this.queuesByNamespace = queuesByNamespace;
    }

    /** Gives each row the queue and the price that are in force, so that a later change alters no earlier bill. */
    UsageTable withQueuesAndPrices(UsageTable used, Optional<Prices> prices) {
        Map<String, Optional<Price>> byModel = new HashMap<>();
        UsageTable table = new UsageTable();
        used.rows().forEach((key, amounts) -> {
            String queue = queuesByNamespace
                    .apply(key.namespace())
                    .filter(_ -> !key.namespace().isEmpty())
                    .orElse("");
            String price = byModel.computeIfAbsent(key.model(), model -> prices.flatMap(list -> list.of(model)))
                    .map(Price::text)
                    .orElse("");
            table.add(new UsageKey(key.namespace(), UsageKey.safe(queue), key.model(), key.workload(), price), amounts);
        });
        return table;
    }

    UsageKey keyOf(PodRef pod, String model) {
        String workload = podsByUid
                .apply(pod.uid())
                .flatMap(found -> found.lineage()
                        .owner()
                        .map(owner -> UsageKey.workloadOf(
                                owner.kind(), owner.name(), found.info().labels())))
                .orElse("Pod/" + pod.name());
        return keyOf(pod.namespace(), model, workload);
    }

    UsageKey keyOf(String namespace, String model, String workload) {
        return new UsageKey(UsageKey.safe(namespace), "", model, UsageKey.safe(workload));
    }
}
