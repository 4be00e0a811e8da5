package dev.berth.cli.doctor;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Json;
import dev.berth.request.NamespaceKey;
import java.util.List;
import java.util.stream.Stream;

/** Finds the mistakes that were written to Namespaces before Berth was installed, or while its operator was down. */
final class NamespaceChecks {
    static final String CHECK = "namespaces";

    private NamespaceChecks() {}

    static List<CheckResult> settings(List<JsonNode> namespaces) {
        List<CheckResult> mistakes =
                namespaces.stream().flatMap(NamespaceChecks::mistakes).toList();
        return mistakes.isEmpty()
                ? List.of(
                        CheckResult.ok(CHECK, "no invalid setting in " + Figures.count(namespaces.size(), "Namespace")))
                : mistakes;
    }

    private static Stream<CheckResult> mistakes(JsonNode namespace) {
        String name = namespace.at("/metadata/name").asText();
        return NamespaceKey.problems(
                        Json.strings(namespace.at("/metadata/annotations")),
                        Json.strings(namespace.at("/metadata/labels")))
                .stream()
                .map(problem -> CheckResult.warn("namespace " + name, problem, "kubectl edit namespace " + name));
    }
}
