package dev.berth.agent.kube;

import dev.berth.api.GpuNode;
import dev.berth.kube.Reflector;
import java.util.Optional;

/** Stores the watched GpuNode. It reports a new spec as a change, but not a status that the agent has written itself. */
final class GpuNodeStore implements Reflector.Store<GpuNode> {
    private final Runnable onChange;
    private volatile Optional<StoredGpuNode> node = Optional.empty();

    GpuNodeStore(Runnable onChange) {
        this.onChange = onChange;
    }

    Optional<StoredGpuNode> node() {
        return node;
    }

    @Override
    public void put(String key, GpuNode object) {
        StoredGpuNode next = StoredGpuNode.of(object);
        boolean sameSpec = node.filter(last -> last.uid().equals(next.uid()) && last.generation() == next.generation())
                .isPresent();
        node = Optional.of(next);
        if (!sameSpec) {
            onChange.run();
        }
    }

    @Override
    public void remove(String key) {
        node = Optional.empty();
    }
}
