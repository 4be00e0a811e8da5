package dev.berth.operator.placement;

import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Finds allocations by their ID and by their gang, whichever node they are on. */
public final class AllocationIndex {
    public record Entry(NodeInfo node, Allocation allocation) {}

    private final Map<String, Entry> byId = new HashMap<>();
    private final Map<String, Map<String, Entry>> byGang = new HashMap<>();

    public Optional<Entry> get(String id) {
        return Optional.ofNullable(byId.get(id));
    }

    /** These victims, and all the other pods of each gang that one of them is essential to. */
    public List<Allocation> withGangs(List<Allocation> victims, Predicate<String> absent) {
        if (byGang.isEmpty()) {
            return victims;
        }
        Map<String, Allocation> all = new LinkedHashMap<>();
        victims.forEach(victim -> all.put(victim.id(), victim));
        victims.stream()
                .flatMap(victim -> victim.essentialTo().stream())
                .distinct()
                .flatMap(gang -> ofGang(gang).stream())
                .map(Entry::allocation)
                .filter(member -> !absent.test(member.id()))
                .forEach(member -> all.putIfAbsent(member.id(), member));
        return List.copyOf(all.values());
    }

    Collection<Entry> ofGang(String gang) {
        return byGang.getOrDefault(gang, Map.of()).values();
    }

    void add(NodeInfo node, Allocation allocation) {
        Entry entry = new Entry(node, allocation);
        byId.put(allocation.id(), entry);
        allocation
                .gang()
                .ifPresent(gang ->
                        byGang.computeIfAbsent(gang, _ -> new LinkedHashMap<>()).put(allocation.id(), entry));
    }

    void remove(Allocation allocation) {
        byId.remove(allocation.id());
        allocation
                .gang()
                .ifPresent(gang -> byGang.computeIfPresent(gang, (_, members) -> {
                    members.remove(allocation.id());
                    return members.isEmpty() ? null : members;
                }));
    }
}
