package dev.berth.sandbox.kubelet;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import java.time.Duration;
import java.util.function.Consumer;

/** Reduces an informer's events to "this object is so now" and "this object is gone". */
record InformerChanges<T extends HasMetadata>(Consumer<T> changed, Consumer<T> gone)
        implements ResourceEventHandler<T> {
    /** Follows the objects through any outage of the API server, and returns once it has listed them. */
    static <T extends HasMetadata> void follow(
            Informable<T> objects, Duration resync, Consumer<T> changed, Consumer<T> gone) {
        objects.runnableInformer(resync.toMillis())
                .exceptionHandler((_, _) -> true)
                .addEventHandler(new InformerChanges<>(changed, gone))
                .run();
    }

    @Override
    public void onAdd(T object) {
        changed.accept(object);
    }

    @Override
    public void onUpdate(T before, T after) {
        // After a gap in the watch, a deletion and a creation under the same name arrive as one update.
        if (!before.getMetadata().getUid().equals(after.getMetadata().getUid())) {
            gone.accept(before);
        }
        changed.accept(after);
    }

    @Override
    public void onDelete(T object, boolean finalStateUnknown) {
        gone.accept(object);
    }
}
