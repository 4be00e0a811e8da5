package dev.berth.operator.placement.filter;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A label selector: all of its requirements must hold. */
public record Selector(List<Requirement> requirements) {
    public static final Selector ALL = new Selector(List.of());
    public static final Selector NONE = new Selector(List.of(new Requirement("", "In", List.of())));

    public record Requirement(String key, String operator, List<String> values) {
        boolean holds(Map<String, String> labels) {
            String value = labels.get(key);
            return switch (operator) {
                case "In" -> value != null && values.contains(value);
                case "NotIn" -> value == null || !values.contains(value);
                case "Exists" -> value != null;
                case "DoesNotExist" -> value == null;
                case "Gt" -> value != null && compare(value) > 0;
                case "Lt" -> value != null && compare(value) < 0;
                default -> false;
            };
        }

        private int compare(String value) {
            boolean numbers = values.size() == 1
                    && Stream.of(value, values.getFirst()).allMatch(text -> text.matches("-?\\d{1,18}"));
            return numbers ? Long.compare(Long.parseLong(value), Long.parseLong(values.getFirst())) : 0;
        }
    }

    public static Selector of(Map<String, String> labels) {
        return new Selector(new TreeMap<>(labels)
                .entrySet().stream()
                        .map(label -> new Requirement(label.getKey(), "In", List.of(label.getValue())))
                        .toList());
    }

    public Selector and(Selector other) {
        return new Selector(Stream.concat(requirements.stream(), other.requirements.stream())
                .toList());
    }

    public boolean matches(Map<String, String> labels) {
        for (Requirement requirement : requirements) {
            if (!requirement.holds(labels)) {
                return false;
            }
        }
        return true;
    }
}
