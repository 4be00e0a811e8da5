package dev.berth.operator.placement.share;

import dev.berth.request.GpuModels;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a queue and its children hold of all GPUs, or of one model, against a guarantee and a limit. In {@link MicroGpus}. */
public final class QueueAccount {
    private final String queue;
    private final Optional<String> model;
    private final QueueConfig.Bounds bounds;
    private final Map<String, Boolean> products = new HashMap<>();
    private long guarantee;
    private long now;
    private long later;
    private long unreclaimable;

    QueueAccount(String queue, Optional<String> model, QueueConfig.Bounds bounds) {
        this.queue = queue;
        this.model = model;
        this.bounds = bounds;
        this.guarantee = bounds.guarantee().orElse(0L);
    }

    public String queue() {
        return queue;
    }

    public Optional<String> model() {
        return model;
    }

    /** The guarantee in force, which for a parent is at least the sum of its children's. */
    public long guarantee() {
        return guarantee;
    }

    public Optional<Long> limit() {
        return bounds.limit();
    }

    /** What is held now, which leaves out the memory that is only nominated. */
    public long now() {
        return now;
    }

    /** What will be held once the pods that are leaving have gone and the nominees have started. */
    public long later() {
        return later;
    }

    public boolean covers(String product) {
        return model.isEmpty()
                || products.computeIfAbsent(product, _ -> new GpuModels(List.of(model.get())).accept(product));
    }

    boolean statesGuarantee() {
        return bounds.guarantee().isPresent();
    }

    long unreclaimable() {
        return unreclaimable;
    }

    void raiseGuaranteeTo(long least) {
        guarantee = Math.max(guarantee, least);
    }

    long partOf(Charge charge) {
        long part = 0;
        for (Map.Entry<String, Long> each : charge.byProduct().entrySet()) {
            part += covers(each.getKey()) ? each.getValue() : 0;
        }
        return part;
    }

    void add(Charge charge, int sign) {
        long part = sign * partOf(charge);
        now += charge.state() == Charge.State.NOMINATED ? 0 : part;
        later += charge.state() == Charge.State.LEAVING ? 0 : part;
        unreclaimable += charge.state() == Charge.State.LEAVING || charge.reclaimable() ? 0 : part;
    }
}
