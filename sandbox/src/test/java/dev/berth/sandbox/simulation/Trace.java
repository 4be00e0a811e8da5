package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** All that happened in a run, in order. Changes of objects are put into words only when somebody reads them. */
final class Trace {
    private static final Set<String> NOISE = Set.of(
            "resourceVersion",
            "generation",
            "observedGeneration",
            "creationTimestamp",
            "lastTransitionTime",
            "apiVersion");

    private record Entry(long time, String actor, Supplier<String> text) {}

    private final Timeline time;
    private final List<Entry> entries = new ArrayList<>();

    Trace(Timeline time) {
        this.time = time;
    }

    void add(String actor, String text) {
        entries.add(new Entry(time.now(), actor, () -> text));
    }

    void add(ObjectStore.Change change) {
        if (change.after().kind() != Kind.Lease) {
            entries.add(new Entry(time.now(), change.actor(), () -> describe(change)));
        }
    }

    Stream<String> lines() {
        return entries.stream()
                .map(entry -> String.format(
                        Locale.ROOT,
                        "%8.3f %-12s %s",
                        entry.time() / 1e3,
                        entry.actor(),
                        entry.text().get()));
    }

    String digest() {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            lines().forEach(line -> digest.update(line.getBytes(StandardCharsets.UTF_8)));
            return HexFormat.of().formatHex(digest.digest(), 0, 8);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    private static String describe(ObjectStore.Change change) {
        ApiObject object = change.after();
        String subject = object.kind() + " " + object.key();
        if (change.before() == null) {
            return "creates " + subject + " uid=" + object.uid();
        }
        if (change.removed()) {
            return "removes " + subject;
        }
        Map<String, String> before = new TreeMap<>();
        Map<String, String> after = new TreeMap<>();
        flatten("", change.before().json(), before);
        flatten("", object.json(), after);
        before.keySet().forEach(path -> after.putIfAbsent(path, null));
        after.entrySet().removeIf(entry -> Objects.equals(entry.getValue(), before.get(entry.getKey())));
        return "updates " + subject + ":"
                + after.entrySet().stream()
                        .map(entry -> entry.getValue() == null ? " -" + entry.getKey() : " " + entry)
                        .collect(Collectors.joining());
    }

    /** Lists the leaves. An item that has an identity is one leaf, so that a shift in its list is no change. */
    private static void flatten(String path, JsonNode node, Map<String, String> leaves) {
        if (node.isObject() && !path.endsWith("]")) {
            node.forEachEntry((key, child) -> {
                if (!NOISE.contains(key)) {
                    boolean obvious = key.equals("metadata") || key.equals("annotations");
                    flatten(obvious ? path : path + (path.isEmpty() ? "" : ".") + key, child, leaves);
                }
            });
        } else if (node.isArray() && identity(node.path(0)).isPresent()) {
            node.forEach(item -> flatten(path + "[" + identity(item).orElse("") + "]", item, leaves));
        } else {
            leaves.put(path, brief(node));
        }
    }

    private static Optional<String> identity(JsonNode item) {
        return Stream.of("id", "podUid", "workload", "uuid", "type")
                .filter(item::has)
                .map(key -> item.get(key).asText())
                .findFirst();
    }

    private static String brief(JsonNode node) {
        if (node.isObject()) {
            return node.propertyStream()
                    .filter(field -> !NOISE.contains(field.getKey()))
                    .map(field -> field.getKey() + ":" + brief(field.getValue()))
                    .sorted()
                    .collect(Collectors.joining(" ", "{", "}"));
        }
        return node.isArray()
                ? node.valueStream().map(Trace::brief).collect(Collectors.joining(", ", "[", "]"))
                : node.asText();
    }
}
