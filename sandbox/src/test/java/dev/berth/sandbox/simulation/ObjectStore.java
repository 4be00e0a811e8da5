package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/** The API server's storage: versions, UIDs, generations, finalizers and graceful deletion. */
final class ObjectStore {
    /** {@code before} is null for a new object. For a removed one, {@code after} is its last state. */
    record Change(String actor, ApiObject before, ApiObject after, boolean removed) {}

    private final Timeline time;
    private final Map<Kind, NavigableMap<String, ApiObject>> objects = new EnumMap<>(Kind.class);
    private final List<Consumer<Change>> listeners = new ArrayList<>();
    private long version;

    ObjectStore(Timeline time) {
        this.time = time;
        Arrays.stream(Kind.values()).forEach(kind -> objects.put(kind, new TreeMap<>()));
    }

    /** A listener must not write to the store. It may schedule a task that does. */
    void listen(Consumer<Change> listener) {
        listeners.add(listener);
    }

    Optional<ApiObject> get(Kind kind, String key) {
        return Optional.ofNullable(objects.get(kind).get(key));
    }

    /** The newest version of this object, unless it has gone. */
    Optional<ApiObject> current(ApiObject object) {
        return get(object.kind(), object.key()).filter(found -> found.uid().equals(object.uid()));
    }

    /** A copy, in the order of the keys. */
    List<ApiObject> list(Kind kind) {
        return List.copyOf(objects.get(kind).values());
    }

    ApiObject create(String actor, Kind kind, ObjectNode json) {
        json.withObjectProperty("metadata")
                .put("uid", "%04x-%d".formatted(time.between(0, 0xffff), version))
                .put("creationTimestamp", time.timestamp(0))
                .put("generation", 1);
        if (kind == Kind.Pod) {
            json.putObject("status").put("phase", "Pending");
        }
        return commit(actor, null, new ApiObject(kind, json));
    }

    /** Edits the newest version of the object, if it still exists. */
    void update(String actor, ApiObject object, Consumer<ObjectNode> edit) {
        current(object).ifPresent(before -> {
            ObjectNode json = before.json().deepCopy();
            edit.accept(json);
            replace(actor, before, json);
        });
    }

    /** A write that changes nothing makes no new version. */
    ApiObject replace(String actor, ApiObject before, ObjectNode json) {
        if (json.equals(before.json())) {
            return before;
        }
        if (!json.path("spec").equals(before.spec())) {
            json.withObjectProperty("metadata")
                    .put("generation", before.metadata().path("generation").asInt() + 1);
        }
        return commit(actor, before, new ApiObject(before.kind(), json));
    }

    void delete(String actor, ApiObject object) {
        delete(
                actor,
                object,
                object.spec().path("terminationGracePeriodSeconds").asInt(30));
    }

    /** Only a pod that a kubelet has yet to stop gets its grace. A second deletion can only shorten the grace. */
    void delete(String actor, ApiObject object, int graceSeconds) {
        current(object).ifPresent(found -> {
            int grace = found.nodeName().isEmpty() || found.ended() ? 0 : graceSeconds;
            if (grace < found.metadata().path("deletionGracePeriodSeconds").asInt(Integer.MAX_VALUE)) {
                update(
                        actor,
                        found,
                        json -> json.withObjectProperty("metadata")
                                .put("deletionTimestamp", time.timestamp(grace))
                                .put("deletionGracePeriodSeconds", grace));
            }
        });
    }

    private ApiObject commit(String actor, ApiObject before, ApiObject after) {
        ObjectNode metadata = after.json().withObjectProperty("metadata");
        metadata.put("resourceVersion", Long.toString(++version));
        boolean removed = after.deleting()
                && metadata.path("deletionGracePeriodSeconds").asInt() == 0
                && metadata.path("finalizers").isEmpty();
        if (removed) {
            objects.get(after.kind()).remove(after.key());
        } else {
            objects.get(after.kind()).put(after.key(), after);
        }
        Change change = new Change(actor, before, after, removed);
        listeners.forEach(listener -> listener.accept(change));
        return after;
    }
}
