package dev.berth.operator.cache;

import dev.berth.kube.Reflector;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The records of one kind of object. It can take the answer to the operator's own write before the watch brings it.
 * One thread changes it and calls its listeners, and any thread may read it.
 */
public final class ObjectCache<T extends HasMetadata, R> {
    private static final Logger LOG = LoggerFactory.getLogger(ObjectCache.class);

    private record Row<R>(String uid, String version, R value, boolean assumed) {}

    private final Class<T> type;
    private final Function<T, R> reader;
    private final Map<String, Row<R>> rows = new ConcurrentHashMap<>();
    private final Map<String, R> byUid = new ConcurrentHashMap<>();
    private final List<BiConsumer<Optional<R>, Optional<R>>> listeners = new CopyOnWriteArrayList<>();

    ObjectCache(Class<T> type, Function<T, R> reader) {
        this.type = type;
        this.reader = reader;
    }

    public Class<T> type() {
        return type;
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

    /** The listener gets the record before and after each change that shows in it. The result ends the listening. */
    public Runnable listen(BiConsumer<Optional<R>, Optional<R>> listener) {
        listeners.add(listener);
        return () -> listeners.remove(listener);
    }

    /** A store for a reflector. It reads each object on the reflector's thread, and stores the record on {@code loop}. */
    public Reflector.Store<T> storeOn(Executor loop) {
        return new Reflector.Store<>() {
            @Override
            public void put(String key, T object) {
                loop.execute(read(object));
            }

            @Override
            public void remove(String key) {
                loop.execute(() -> ObjectCache.this.remove(key));
            }
        };
    }

    /** Reads a watched object on the caller's thread. The result stores it, and must run on the cache's own thread. */
    Runnable read(HasMetadata object) {
        String key = Cache.metaNamespaceKeyFunc(object);
        Optional<Row<R>> read = rowOf(object, false);
        return () -> read.ifPresent(next -> {
            Row<R> row = rows.get(key);
            if (row == null || !row.assumed || !isBefore(next.version, row.version)) {
                store(key, next);
            }
        });
    }

    /** Takes the answer to a write, unless the watch is ahead of it. It never brings back a deleted object. */
    void assume(HasMetadata written) {
        String key = Cache.metaNamespaceKeyFunc(written);
        ObjectMeta meta = written.getMetadata();
        Row<R> row = rows.get(key);
        if (row != null && row.uid.equals(meta.getUid()) && isBefore(row.version, meta.getResourceVersion())) {
            rowOf(written, true).ifPresent(next -> store(key, next));
        }
    }

    void remove(String key) {
        Row<R> row = rows.remove(key);
        if (row != null) {
            byUid.remove(row.uid);
            notifyListeners(Optional.of(row.value), Optional.empty());
        }
    }

    private Optional<Row<R>> rowOf(HasMetadata object, boolean assumed) {
        ObjectMeta meta = object.getMetadata();
        try {
            return Optional.of(
                    new Row<>(meta.getUid(), meta.getResourceVersion(), reader.apply(type.cast(object)), assumed));
        } catch (RuntimeException e) {
            LOG.error("Cannot read the {} {}, so this version of it is left out", object.getKind(), meta.getName(), e);
            return Optional.empty();
        }
    }

    private void store(String key, Row<R> next) {
        Row<R> old = rows.get(key);
        if (old != null && !old.uid.equals(next.uid)) {
            remove(key);
        }
        Optional<R> before = named(key);
        // An unchanged record keeps its object, which the controllers may share.
        R value = before.filter(next.value::equals).orElse(next.value);
        rows.put(key, new Row<>(next.uid, next.version, value, next.assumed));
        byUid.put(next.uid, value);
        if (!before.equals(Optional.of(value))) {
            notifyListeners(before, Optional.of(value));
        }
    }

    private void notifyListeners(Optional<R> before, Optional<R> after) {
        listeners.forEach(listener -> listener.accept(before, after));
    }

    /** The resource versions of one kind are rising decimal numbers. */
    private static boolean isBefore(String version, String other) {
        return version.length() == other.length() ? version.compareTo(other) < 0 : version.length() < other.length();
    }
}
