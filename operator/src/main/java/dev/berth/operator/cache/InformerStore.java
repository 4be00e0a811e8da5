package dev.berth.operator.cache;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The store behind an informer. It keeps only each object's version, and passes the object on to the cache's thread. */
public final class InformerStore<T extends HasMetadata> implements ItemStore<T> {
    private final Map<String, String> versions = new ConcurrentHashMap<>();
    private final ObjectCache<T, ?> cache;
    private final Supplier<T> blank;
    private final Executor loop;

    public InformerStore(ObjectCache<T, ?> cache, Supplier<T> blank, Executor loop) {
        this.cache = cache;
        this.blank = blank;
        this.loop = loop;
    }

    @Override
    public @Nullable T put(String key, T object) {
        T old = get(key);
        versions.put(key, object.getMetadata().getResourceVersion());
        loop.execute(cache.read(object));
        return old;
    }

    @Override
    public @Nullable T remove(String key) {
        T old = get(key);
        versions.remove(key);
        loop.execute(() -> cache.remove(key));
        return old;
    }

    /** Gives the informer the little that it reads: an object's name and version. */
    @Override
    public @Nullable T get(String key) {
        String version = versions.get(key);
        if (version == null) {
            return null;
        }
        ObjectMeta meta = new ObjectMeta();
        int slash = key.indexOf('/');
        meta.setNamespace(slash < 0 ? null : key.substring(0, slash));
        meta.setName(key.substring(slash + 1));
        meta.setResourceVersion(version);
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
        return versions.keySet().stream();
    }

    @Override
    public Stream<T> values() {
        return keySet().flatMap(key -> Stream.ofNullable(get(key)));
    }

    @Override
    public int size() {
        return versions.size();
    }

    @Override
    public boolean isFullState() {
        return false;
    }
}
