package dev.berth.sandbox.simulation;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** An informer's view of one kind. It keeps that kind's order, and lags independently of every other watch. */
final class Watch {
    interface Handler {
        void handle(ApiObject object, boolean removed);
    }

    private final World world;
    private final Connection connection;
    private final Kind kind;
    private final Predicate<ApiObject> filter;
    private final Handler handler;
    private final Queue<ObjectStore.Change> pending = new ArrayDeque<>();
    private final NavigableMap<String, ApiObject> delivered = new TreeMap<>();
    private long stalledUntil;
    private boolean mustRelist;
    private boolean scheduled;

    Watch(World world, Connection connection, Kind kind, Predicate<ApiObject> filter, Handler handler) {
        this.world = world;
        this.connection = connection;
        this.kind = kind;
        this.filter = filter;
        this.handler = handler;
    }

    Kind kind() {
        return kind;
    }

    void start() {
        relist();
        world.store.listen(change -> {
            if (change.after().kind() == kind && !connection.isClosed() && filter.test(change.after())) {
                pending.add(change);
                schedule(connection.latency());
            }
        });
    }

    /** Delivers nothing until then. A relist then skips the versions in between. */
    void stall(long until, boolean relist) {
        stalledUntil = Math.max(stalledUntil, until);
        mustRelist |= relist;
        schedule(0);
    }

    private void schedule(int delay) {
        if (!scheduled) {
            scheduled = true;
            world.time.after(delay, this::deliverNext);
        }
    }

    private void deliverNext() {
        scheduled = false;
        if (connection.isClosed()) {
            return;
        }
        if (!connection.isReachable()) {
            mustRelist |= world.time.chance(5);
            schedule(world.time.seconds(1, 3));
        } else if (world.time.now() < stalledUntil) {
            schedule((int) (stalledUntil - world.time.now()));
        } else if (mustRelist) {
            world.count(Occurrence.Relist);
            relist();
        } else if (!pending.isEmpty()) {
            ObjectStore.Change change = pending.remove();
            deliver(change.after(), change.removed());
            schedule(world.time.between(0, 2));
        }
    }

    private void relist() {
        mustRelist = false;
        pending.clear();
        Map<Boolean, List<ApiObject>> changed = world.store.list(kind).stream()
                .filter(object -> filter.test(object) && !object.equals(delivered.get(object.key())))
                .collect(Collectors.partitioningBy(object -> delivered.containsKey(object.key())));
        changed.get(true).forEach(object -> deliver(object, false));
        for (ApiObject known : List.copyOf(delivered.values())) {
            if (world.store.get(kind, known.key()).isEmpty()) {
                deliver(known, true);
            }
        }
        changed.get(false).forEach(object -> deliver(object, false));
    }

    private void deliver(ApiObject object, boolean removed) {
        if (removed) {
            delivered.remove(object.key());
        } else {
            delivered.put(object.key(), object);
        }
        if (kind == Kind.Pod && object.succeeded() && !object.deleting()) {
            world.pod(object).witnesses.putIfAbsent(connection, world.time.now());
        }
        handler.handle(object, removed);
    }
}
