package dev.berth.operator.cluster;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The store behind an informer. It keeps a small record of each object in place of the object, and can be told the
 * result of the operator's own write before the watch brings it.
 */
public final class Table<T extends HasMetadata, R> implements ItemStore<T> {
    private static final Logger LOG = LoggerFactory.getLogger(Table.class);

    private record Row<R>(String uid, String version, R value, boolean assumed) {}

    private final Supplier<T> blank;
    private final Function<T, R> reader;
    private final Map<String, Row<R>> rows = new ConcurrentHashMap<>();
    private final Map<String, R> byUid = new ConcurrentHashMap<>();
    private final List<BiConsumer<Optional<R>, Optional<R>>> listeners = new CopyOnWriteArrayList<>();

    Table(Supplier<T> blank, Function<T, R> reader) {
        this.blank = blank;
        this.reader = reader;
    }

    /** Looks up {@code namespace/name}, or the name of a cluster-scoped object. */
    public Optional<R> named(String key) {
        return Optional.ofNullable(rows.get(key)).map(Row::value);
    }

    public Optional<R> withUid(String uid) {
        return Optional.ofNullable(byUid.get(uid));
    }

    public Collection<R> records() {
        return Collections.unmodifiableCollection(byUid.values());
    }

    /** The listener gets the record before and after each change that shows in it, and must not block. */
    public void listen(BiConsumer<Optional<R>, Optional<R>> listener) {
        listeners.add(listener);
    }

    /** By UID. It is no copy, and changes with the table. */
    public Map<String, R> view() {
        return Collections.unmodifiableMap(byUid);
    }

    public Map<String, R> copyByName() {
        Map<String, R> copy = new HashMap<>();
        rows.forEach((key, row) -> copy.put(key, row.value));
        return copy;
    }

    synchronized Map<String, R> copyByUid() {
        return new HashMap<>(byUid);
    }

    CompletableFuture<Void> follow(SharedIndexInformer<T> informer) {
        return informer.removeNamespaceIndex()
                .itemStore(this)
                .exceptionHandler((started, _) -> started)
                .start()
                .toCompletableFuture();
    }

    /** Takes the answer to a write, unless the watch is ahead of it. It never brings back a deleted object. */
    synchronized void assume(T written) {
        Row<R> row = rows.get(getKey(written));
        if (row != null
                && row.uid.equals(written.getMetadata().getUid())
                && isBefore(row.version, written.getMetadata().getResourceVersion())) {
            store(getKey(written), written, true);
        }
    }

    @Override
    public synchronized @Nullable T put(String key, T object) {
        T old = get(key);
        Row<R> row = rows.get(key);
        if (row == null || !row.assumed || !isBefore(object.getMetadata().getResourceVersion(), row.version)) {
            store(key, object, false);
        }
        return old;
    }

    @Override
    public synchronized @Nullable T remove(String key) {
        T old = get(key);
        Row<R> row = rows.remove(key);
        if (row != null) {
            byUid.remove(row.uid);
            tell(Optional.of(row.value), Optional.empty());
        }
        return old;
    }

    /** Gives the informer the little that it reads: an object's identity and version. */
    @Override
    public @Nullable T get(String key) {
        Row<R> row = rows.get(key);
        if (row == null) {
            return null;
        }
        ObjectMeta meta = new ObjectMeta();
        int slash = key.indexOf('/');
        meta.setNamespace(slash < 0 ? null : key.substring(0, slash));
        meta.setName(key.substring(slash + 1));
        meta.setUid(row.uid);
        meta.setResourceVersion(row.version);
        T object = blank.get();
        object.setMetadata(meta);
        return object;
    }

    @Override
    public String getKey(T object) {
        return Cache.metaNamespaceKeyFunc(object);
    }

    @Override
    public Stream<String> keySet() {
        return rows.keySet().stream();
    }

    @Override
    public Stream<T> values() {
        return keySet().flatMap(key -> Stream.ofNullable(get(key)));
    }

    @Override
    public int size() {
        return rows.size();
    }

    @Override
    public boolean isFullState() {
        return false;
    }

    private void store(String key, T object, boolean assumed) {
        ObjectMeta meta = object.getMetadata();
        R value;
        try {
            value = reader.apply(object);
        } catch (RuntimeException e) {
            LOG.error("Cannot read {} {}; this version of it is left out", object.getKind(), key, e);
            return;
        }
        Row<R> old = rows.get(key);
        if (old != null && !old.uid.equals(meta.getUid())) {
            remove(key);
        }
        Optional<R> before = named(key);
        rows.put(key, new Row<>(meta.getUid(), meta.getResourceVersion(), value, assumed));
        byUid.put(meta.getUid(), value);
        if (!before.equals(Optional.of(value))) {
            tell(before, Optional.of(value));
        }
    }

    private void tell(Optional<R> before, Optional<R> after) {
        listeners.forEach(listener -> listener.accept(before, after));
    }

    /** The resource versions of one kind are rising decimal numbers. */
    private static boolean isBefore(String version, String other) {
        return version.length() == other.length() ? version.compareTo(other) < 0 : version.length() < other.length();
    }
}
