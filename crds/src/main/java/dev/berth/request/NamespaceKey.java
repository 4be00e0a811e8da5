package dev.berth.request;

import dev.berth.api.Names;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The annotations that Berth reads on a Namespace. */
public enum NamespaceKey {
    MAX_PRIORITY(Names.MAX_PRIORITY),
    VRAM_QUOTA(Names.VRAM_QUOTA),
    PREEMPTS_OTHER_NAMESPACES("berth.dev/preempts-other-namespaces"),
    DEFAULT_PRIORITY("berth.dev/default-priority"),
    DEFAULT_PREEMPTIBLE("berth.dev/default-preemptible");

    private final String annotation;

    NamespaceKey(String annotation) {
        this.annotation = annotation;
    }

    public String annotation() {
        return annotation;
    }

    public static Optional<NamespaceKey> of(String annotation) {
        return Arrays.stream(values())
                .filter(key -> key.annotation.equals(annotation))
                .findFirst();
    }

    /** One message for each of a Namespace's annotations and labels that is meant for Berth and would not work. */
    public static List<String> problems(Map<String, String> annotations, Map<String, String> labels) {
        return Stream.concat(
                        new TreeMap<>(annotations)
                                .entrySet().stream().map(each -> annotationProblem(each.getKey(), each.getValue())),
                        new TreeMap<>(labels)
                                .entrySet().stream().map(each -> labelProblem(each.getKey(), each.getValue())))
                .flatMap(Optional::stream)
                .toList();
    }

    private static Optional<String> annotationProblem(String name, String value) {
        if (!name.startsWith(RequestKey.PREFIX)) {
            return Optional.empty();
        }
        if (name.equals(Names.ADOPT_LABEL)) {
            return Optional.of(name + " has no effect as an annotation; write it as a label");
        }
        Optional<NamespaceKey> key = of(name);
        return key.isPresent() ? key.get().valueProblem(value) : Optional.of(unknown(name));
    }

    /** Other labels under Berth's prefix are left alone, because an administrator may select Namespaces by them. */
    private static Optional<String> labelProblem(String name, String value) {
        if (name.equals(Names.ADOPT_LABEL) && !Set.of("true", "false").contains(value)) {
            return Optional.of(name + ": " + Text.quote(value) + " is not known; write true or false, in lower case");
        }
        return of(name).map(_ -> name + " has no effect as a label; write it as an annotation");
    }

    private static String unknown(String name) {
        List<String> known =
                Arrays.stream(values()).map(NamespaceKey::annotation).toList();
        return Text.quote(name) + " is not an annotation that Berth reads on a Namespace; did you mean "
                + Spelling.nearest(name, known) + "?";
    }

    private Optional<String> valueProblem(String value) {
        try {
            switch (this) {
                case MAX_PRIORITY, DEFAULT_PRIORITY -> RequestParser.priority(value);
                case VRAM_QUOTA -> Sizes.parseMiB(value);
                case PREEMPTS_OTHER_NAMESPACES, DEFAULT_PREEMPTIBLE -> RequestParser.flag(value);
            }
            return Optional.empty();
        } catch (InvalidValueException e) {
            return Optional.of(e.about(annotation, value));
        }
    }
}
