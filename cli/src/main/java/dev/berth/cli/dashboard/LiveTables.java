package dev.berth.cli.dashboard;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * The rows that the page shows, by table and key. A subscriber gets all of them, and then those that change. One that
 * reads slowly skips a row's earlier versions, and holds up nobody.
 */
final class LiveTables {
    private record Key(String table, String key) {}

    private final Map<Key, String> rows = new HashMap<>();
    private final List<Subscription> subscriptions = new ArrayList<>();

    void put(String table, String key, JsonNode row) {
        String json = row.toString();
        Key id = new Key(table, key);
        synchronized (this) {
            if (!json.equals(rows.put(id, json))) {
                announce(id);
            }
        }
    }

    synchronized void remove(String table, String key) {
        Key id = new Key(table, key);
        if (rows.remove(id) != null) {
            announce(id);
        }
    }

    synchronized Subscription subscribe() {
        Subscription subscription = new Subscription();
        subscription.changed.addAll(rows.keySet());
        subscriptions.add(subscription);
        return subscription;
    }

    private void announce(Key key) {
        subscriptions.forEach(subscription -> subscription.changed.add(key));
        notifyAll();
    }

    final class Subscription implements AutoCloseable {
        private final Set<Key> changed = new LinkedHashSet<>();

        /** Returns a JSON array of {@code [table, key, row]}, in which a removed row is null. It is empty after the timeout. */
        String next(Duration timeout) throws InterruptedException {
            long deadline = System.nanoTime() + timeout.toNanos();
            ArrayNode changes = JsonNodeFactory.instance.arrayNode();
            synchronized (LiveTables.this) {
                while (changed.isEmpty() && deadline - System.nanoTime() > 0) {
                    TimeUnit.NANOSECONDS.timedWait(LiveTables.this, deadline - System.nanoTime());
                }
                changed.forEach(id -> changes.addArray()
                        .add(id.table())
                        .add(id.key())
                        .addRawValue(new com.fasterxml.jackson.databind.util.RawValue(rows.getOrDefault(id, "null"))));
                changed.clear();
            }
            return changes.toString();
        }

        @Override
        public void close() {
            synchronized (LiveTables.this) {
                subscriptions.remove(this);
            }
        }
    }
}
