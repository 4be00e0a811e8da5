package dev.berth.api;

import java.util.ArrayList;
import java.util.List;

/**
 * Names pods in a status or an event. Whoever can read that namespace can read the text, so only its own pods are named,
 * and those of other namespaces are counted.
 */
public final class PodNaming {
    private static final int MOST_NAMES = 3;

    private PodNaming() {}

    public static String nameFor(String readerNamespace, PodRef pod) {
        return namesFor(readerNamespace, List.of(pod));
    }

    public static String namesFor(String readerNamespace, List<PodRef> pods) {
        List<String> own = pods.stream()
                .filter(pod -> pod.namespace().equals(readerNamespace))
                .map(PodRef::qualifiedName)
                .sorted()
                .toList();
        List<String> parts = new ArrayList<>();
        if (!own.isEmpty()) {
            parts.add(String.join(", ", own.subList(0, Math.min(own.size(), MOST_NAMES))));
        }
        if (own.size() > MOST_NAMES) {
            parts.add((own.size() - MOST_NAMES) + " more");
        }
        int others = pods.size() - own.size();
        if (others > 0) {
            parts.add(others == 1 ? "a pod of another namespace" : others + " pods of other namespaces");
        }
        return String.join(" and ", parts);
    }
}
