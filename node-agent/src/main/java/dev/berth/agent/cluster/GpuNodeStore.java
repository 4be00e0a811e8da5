package dev.berth.agent.cluster;

import dev.berth.api.GpuNode;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.informers.cache.BasicItemStore;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** The GpuNode informer's store. It tells of a new spec, but not of the echo of the agent's own status. */
final class GpuNodeStore extends BasicItemStore<GpuNode> {
    private final Runnable onChange;

    GpuNodeStore(Runnable onChange) {
        super(Cache::metaNamespaceKeyFunc);
        this.onChange = onChange;
    }

    Optional<StoredNode> node() {
        return values().findAny().map(StoredNode::of);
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
