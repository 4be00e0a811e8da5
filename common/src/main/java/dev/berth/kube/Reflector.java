package dev.berth.kube;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a store in step with one kind of object, by listing and then watching it. It holds one object at a time. The
 * client library's informers hold a whole list, so that a few dozen large pods would use up the heap at every start.
 */
public final class Reflector<T extends HasMetadata> implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Reflector.class);
    private static final int PAGE = 500;
    private static final Duration WATCH_DURATION = Duration.ofMinutes(10);
    private static final Duration FIRST_RETRY = Duration.ofSeconds(1);
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(16);
    private static final Duration UNSERVED_RETRY = Duration.ofMinutes(1);

    /** Takes the objects, from one thread. A key is {@code namespace/name}, or the name of a cluster-scoped object. */
    public interface Store<T> {
        void put(String key, T object);

        void remove(String key);

        /** The store is up to date, and changes will follow. */
        default void watching() {}

        /** A list or a watch has failed, so the store may be out of date until {@link #watching} is called again. */
        default void failed(String why) {}
    }

    private final RestClient client;
    private final boolean forDisplay;
    private final ObjectDecoder<T> decoder;
    private final Supplier<Optional<String>> collection;
    private final Store<T> store;
    private final Map<String, String> versions = new HashMap<>();
    private final CompletableFuture<Void> listed = new CompletableFuture<>();
    private final Thread thread = Thread.ofVirtual().name("reflector").unstarted(this::run);

    /** The resource version from which the watch goes on. It is empty while a list is needed. */
    private String version = "";

    private volatile boolean closed;

    /**
     * Makes a reflector that has not started.
     *
     * @param collection gives the path of the objects, with any selector. It is asked before each request, and is empty
     *     while the cluster does not serve the kind
     */
    public Reflector(
            RestClient client, ObjectDecoder<T> decoder, Supplier<Optional<String>> collection, Store<T> store) {
        this(client, false, decoder, collection, store);
    }

    private Reflector(
            RestClient client,
            boolean forDisplay,
            ObjectDecoder<T> decoder,
            Supplier<Optional<String>> collection,
            Store<T> store) {
        this.client = client;
        this.forDisplay = forDisplay;
        this.decoder = decoder;
        this.collection = collection;
        this.store = store;
    }

    /**
     * Makes a reflector that starts quickly. Its lists are compressed, and the first comes from the API server's cache.
     * That list can be out of date until the watch has caught up, so no decision may depend on the store.
     */
    public static <T extends HasMetadata> Reflector<T> forDisplay(
            RestClient client, ObjectDecoder<T> decoder, Supplier<Optional<String>> collection, Store<T> store) {
        return new Reflector<>(client, true, decoder, collection, store);
    }

    /** Completes when the store has had the first list. The reflector keeps trying while the API server is away. */
    public CompletableFuture<Void> start() {
        thread.start();
        return listed;
    }

    @Override
    public void close() {
        closed = true;
        // This also closes the socket on which a virtual thread waits.
        thread.interrupt();
    }

    private void run() {
        Duration retry = FIRST_RETRY;
        try {
            while (true) {
                try {
                    follow();
                    retry = FIRST_RETRY;
                } catch (IOException | RuntimeException e) {
                    if (closed) {
                        return;
                    }
                    String why = Text.line(e.toString(), 400);
                    LOG.warn("Cannot watch {} objects, and will try again: {}", decoder.kind(), why);
                    store.failed(why);
                    retry = retry.compareTo(LONGEST_RETRY) < 0 ? retry.multipliedBy(2) : LONGEST_RETRY;
                }
                // The delay is random, so that the agents of a large cluster do not all come back at once.
                Thread.sleep(ThreadLocalRandom.current().nextLong(retry.toMillis() / 4, retry.toMillis() / 2));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void follow() throws IOException, InterruptedException {
        Optional<String> path = collection.get();
        if (path.isEmpty()) {
            version = "";
            finishList(Set.of(), List.of());
            Thread.sleep(UNSERVED_RETRY);
            return;
        }
        String url = path.get() + (path.get().contains("?") ? "&" : "?");
        if (version.isEmpty()) {
            list(url);
        }
        watch(url);
    }

    /** After the first list, new objects come last. A pod that replaces another is then never seen before that one has gone. */
    private void list(String url) throws IOException {
        boolean first = versions.isEmpty();
        Set<String> present = new HashSet<>();
        List<ObjectDecoder.Item<T>> added = new ArrayList<>();
        ObjectDecoder.Page page = new ObjectDecoder.Page("", "");
        do {
            try (InputStream body = client.list(url + listQuery(page), forDisplay)) {
                page = decoder.list(body, item -> {
                    present.add(item.key());
                    if (first || versions.containsKey(item.key())) {
                        put(item);
                    } else {
                        added.add(item);
                    }
                });
            }
        } while (!page.next().isEmpty());
        version = page.version();
        finishList(present, added);
    }

    private void finishList(Set<String> present, List<ObjectDecoder.Item<T>> added) {
        versions.keySet().stream()
                .filter(key -> !present.contains(key))
                .toList()
                .forEach(this::remove);
        added.forEach(this::put);
        listed.complete(null);
    }

    /** Only a store that is still empty is filled from the cache, which could take any other back in time. */
    private String listQuery(ObjectDecoder.Page last) {
        boolean fromCache = forDisplay && versions.isEmpty() && last.next().isEmpty();
        return "limit=" + PAGE
                + (fromCache ? "&resourceVersion=0" : "&continue=" + URLEncoder.encode(last.next(), UTF_8));
    }

    /** Returns when the watch has ended or broken off. */
    private void watch(String url) throws IOException {
        String query = "watch=true&allowWatchBookmarks=true&timeoutSeconds=" + WATCH_DURATION.toSeconds()
                + "&resourceVersion=" + version;
        try (BufferedReader lines = new BufferedReader(
                new InputStreamReader(client.watch(url + query, WATCH_DURATION.plusMinutes(1)), UTF_8))) {
            store.watching();
            Optional<String> line = nextLine(lines);
            while (line.isPresent() && apply(line.get())) {
                line = nextLine(lines);
            }
        }
    }

    /** A load balancer cuts quiet connections all the time, so that is no failure which would call for a back-off. */
    private static Optional<String> nextLine(BufferedReader lines) {
        try {
            return Optional.ofNullable(lines.readLine());
        } catch (IOException e) {
            LOG.debug("A watch has broken off", e);
            return Optional.empty();
        }
    }

    /** Returns whether the watch can go on. */
    private boolean apply(String line) throws IOException {
        // If this event cannot be applied, a list replaces it.
        version = "";
        ObjectDecoder.Event<T> event = decoder.event(line);
        switch (event.type()) {
            case "ADDED", "MODIFIED" -> put(event.item());
            case "DELETED" -> remove(event.item().key());
            case "BOOKMARK" -> {}
            // The server no longer has the changes since the last version.
            default -> {
                return false;
            }
        }
        version = event.item().version();
        return true;
    }

    private void put(ObjectDecoder.Item<T> item) {
        if (!item.version().equals(versions.get(item.key()))) {
            item.object().ifPresent(object -> store.put(item.key(), object));
            versions.put(item.key(), item.version());
        }
    }

    private void remove(String key) {
        versions.remove(key);
        store.remove(key);
    }
}
