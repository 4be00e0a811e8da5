package dev.berth.operator.node;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.javaoperatorsdk.operator.processing.event.Event;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.AbstractEventSource;
import java.util.Set;

/** Wakes a reconciler from the operator's own caches, which spares a second watch on the same objects. */
public final class CacheEventSource<P extends HasMetadata> extends AbstractEventSource<Void, P> {
    public CacheEventSource() {
        super(Void.class);
    }

    /** Does nothing before the reconciler starts, since that visits every object anyway. */
    public void wake(ResourceID primary) {
        if (isRunning()) {
            getEventHandler().handleEvent(new Event(primary));
        }
    }

    @Override
    public Set<Void> getSecondaryResources(P primary) {
        return Set.of();
    }
}
