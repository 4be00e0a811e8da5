package dev.berth.operator.cache;

import dev.berth.api.GpuQueue;
import io.fabric8.kubernetes.api.model.Namespace;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/** The GpuQueues, and the tree that they form. The tree is built when it is first needed, and any thread may ask for it. */
final class QueueCache {
    private final ObjectCache<GpuQueue, QueueRecord> queues = new ObjectCache<>(GpuQueue.class, QueueRecord::read);
    private final ObjectCache<Namespace, NamespaceRecord> namespaces;
    private @Nullable QueueTree tree;

    QueueCache(ObjectCache<Namespace, NamespaceRecord> namespaces) {
        this.namespaces = namespaces;
        queues.listen(
                (before, after) -> outdateIf(!before.map(QueueRecord::spec).equals(after.map(QueueRecord::spec))));
        namespaces.listen((before, after) ->
                outdateIf(!before.map(NamespaceRecord::labels).equals(after.map(NamespaceRecord::labels))));
    }

    ObjectCache<GpuQueue, QueueRecord> objects() {
        return queues;
    }

    synchronized QueueTree tree() {
        if (tree == null) {
            tree = QueueTree.of(
                    queues.records().stream()
                            .sorted(Comparator.comparing(QueueRecord::createdAt).thenComparing(QueueRecord::name))
                            .toList(),
                    namespaces.records());
        }
        return tree;
    }

    private synchronized void outdateIf(boolean changed) {
        tree = changed ? null : tree;
    }
}
