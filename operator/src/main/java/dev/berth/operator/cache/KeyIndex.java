package dev.berth.operator.cache;

import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The IDs that belong to each key, in the order in which they were added. */
public final class KeyIndex {
    private final Map<String, Set<String>> ids = new HashMap<>();

    public List<String> get(String key) {
        return List.copyOf(ids.getOrDefault(key, Set.of()));
    }

    public void add(String key, String id) {
        ids.computeIfAbsent(key, _ -> new LinkedHashSet<>(2)).add(id);
    }

    public void remove(String key, String id) {
        ids.computeIfPresent(key, (_, known) -> known.remove(id) && known.isEmpty() ? null : known);
    }

    /** Moves the ID from one key to another. Either may be absent. */
    public void move(String id, Optional<String> from, Optional<String> to) {
        if (!from.equals(to)) {
            from.ifPresent(key -> remove(key, id));
            to.ifPresent(key -> add(key, id));
        }
    }
}
