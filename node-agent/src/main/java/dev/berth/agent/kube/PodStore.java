package dev.berth.agent.kube;

import dev.berth.agent.unmanaged.UnpinnedPod;
import dev.berth.kube.Reflector;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The store of the node's pods. Of each pod it keeps only a {@link PinnedPod} or an {@link UnpinnedPod}.
 * It sees every version, whereas a pod can succeed and be deleted between two passes. It therefore notes how each pod's
 * end began, and keeps the latest pods that the API server has removed.
 */
public final class PodStore implements Reflector.Store<Pod> {
    private static final int MOST_REMOVED = 512;

    private final String node;
    private final Runnable onChange;
    private final Map<String, PinnedPod> pinned = new TreeMap<>();
    private final Map<String, UnpinnedPod> unpinned = new TreeMap<>();
    private final LinkedHashMap<String, PinnedPod> removed = new LinkedHashMap<>();

    /** The pinned and the removed pods. Most polls find them unchanged, so the list is kept until they do change. */
    private @Nullable List<PinnedPod> all;

    public PodStore(String node, Runnable onChange) {
        this.node = node;
        this.onChange = onChange;
    }

    /** What the agent sees, given this version of the GpuNode. */
    public synchronized NodeClient.View view(Optional<StoredGpuNode> gpuNode) {
        if (all == null) {
            all = Stream.concat(removed.values().stream(), pinned.values().stream())
                    .toList();
        }
        return new NodeClient.View(gpuNode, all, List.copyOf(unpinned.values()));
    }

    @Override
    public void put(String key, Pod pod) {
        if (update(key, pod)) {
            onChange.run();
        }
    }

    @Override
    public void remove(String key) {
        synchronized (this) {
            unpinned.remove(key);
        }
        if (retire(key)) {
            onChange.run();
        }
    }

    /** Returns whether a pinned pod has changed. Nothing waits for the others, so the next sync is soon enough for them. */
    private synchronized boolean update(String key, Pod pod) {
        String uid = pod.getMetadata().getUid();
        // After a gap in the watch, the name can belong to another pod.
        Optional<PinnedPod> earlier =
                Optional.ofNullable(pinned.get(key)).filter(known -> known.uid().equals(uid));
        Optional<PinnedPod> latest = PinnedPod.of(pod, node, earlier);
        boolean retired = (earlier.isEmpty() || latest.isEmpty()) && retire(key);
        unpinned.compute(
                key,
                (_, _) ->
                        latest.isPresent() ? null : UnpinnedPodReader.read(pod).orElse(null));
        if (latest.isPresent()) {
            pinned.put(key, latest.get());
            removed.remove(uid);
            all = null;
        }
        return retired || !earlier.map(PinnedPod::urgentPart).equals(latest.map(PinnedPod::urgentPart));
    }

    private synchronized boolean retire(String key) {
        PinnedPod last = pinned.remove(key);
        if (last == null) {
            return false;
        }
        all = null;
        removed.putLast(last.uid(), last.removed());
        if (removed.size() > MOST_REMOVED) {
            removed.pollFirstEntry();
        }
        return true;
    }
}
