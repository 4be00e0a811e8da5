package dev.berth.agent.kube;

import dev.berth.api.GpuNode;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.informers.cache.BasicItemStore;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Stores the watched GpuNode. It reports a new spec as a change, but not a status that the agent has written itself.
 */
final class GpuNodeStore extends BasicItemStore<GpuNode> {
    private final Runnable onChange;

    GpuNodeStore(Runnable onChange) {
        super(Cache::metaNamespaceKeyFunc);
        this.onChange = onChange;
    }

    Optional<StoredGpuNode> node() {
        return values().findAny().map(StoredGpuNode::of);
    }

    @Override
    public GpuNode put(String key, GpuNode node) {
        ObjectMeta meta = node.getMetadata();
        meta.setManagedFields(List.of());
        GpuNode before = super.put(key, node);
        if (before == null
                || !Objects.equals(before.getMetadata().getUid(), meta.getUid())
                || !Objects.equals(before.getMetadata().getGeneration(), meta.getGeneration())) {
            onChange.run();
        }
        return before;
    }
}
