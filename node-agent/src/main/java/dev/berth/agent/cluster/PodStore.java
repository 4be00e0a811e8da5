package dev.berth.agent.cluster;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.informers.cache.BasicItemStore;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;

/** The pod informer's store. Of each pod it keeps the name and version that the informer needs, and the pin. */
public final class PodStore extends BasicItemStore<Pod> {
    private final String node;
    private final Runnable onChange;
    private final Map<String, PinnedPod> pinned = new ConcurrentSkipListMap<>();

    public PodStore(String node, Runnable onChange) {
        super(Cache::metaNamespaceKeyFunc);
        this.node = node;
        this.onChange = onChange;
    }

    /** What the agent sees, given this version of the GpuNode. */
    public Cluster.View view(Optional<StoredNode> gpuNode) {
        return new Cluster.View(gpuNode, pinned());
    }

    List<PinnedPod> pinned() {
        return List.copyOf(pinned.values());
    }

    @Override
    public Pod put(String key, Pod pod) {
        update(key, PinnedPod.of(pod, node));
        ObjectMeta meta = new ObjectMeta();
        meta.setNamespace(pod.getMetadata().getNamespace());
        meta.setName(pod.getMetadata().getName());
        meta.setResourceVersion(pod.getMetadata().getResourceVersion());
        Pod slim = new Pod();
        slim.setMetadata(meta);
        return super.put(key, slim);
    }

    @Override
    public Pod remove(String key) {
        update(key, Optional.empty());
        return super.remove(key);
    }

    private void update(String key, Optional<PinnedPod> now) {
        PinnedPod before = now.isPresent() ? pinned.put(key, now.get()) : pinned.remove(key);
        if (!Optional.ofNullable(before).equals(now)) {
            onChange.run();
        }
    }
}
