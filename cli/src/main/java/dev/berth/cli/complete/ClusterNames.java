package dev.berth.cli.complete;

import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.kube.Connection;
import dev.berth.cli.model.CliException;
import dev.berth.cli.text.Line;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * Looks up the names that completion offers. It offers none if the cluster is slow or refuses, because an error would
 * spoil the prompt.
 */
public final class ClusterNames implements Completion.Source {
    private static final Duration TIMEOUT = Duration.ofSeconds(3);

    @Override
    public List<String> names(String label, Map<String, String> flags) {
        Function<String, Optional<String>> flag = name -> Optional.ofNullable(flags.get(name));
        Connection connection = new Connection(
                flag.apply("--kubeconfig").map(Path::of), flag.apply("--context"), flag.apply("--as"), TIMEOUT);
        try {
            return switch (label) {
                case "CONTEXT" ->
                    connection.contexts().stream()
                            .map(name -> Line.of(name).toString())
                            .toList();
                case "NAMESPACE" -> listed(connection, _ -> "/api/v1/namespaces");
                case "NODE" -> listed(connection, _ -> BerthClient.BERTH + "/gpunodes");
                case "WORKLOAD" ->
                    listed(
                            connection,
                            api -> BerthClient.workloadsPath(ApiClient.checked(
                                    "namespace", flag.apply("--namespace").orElseGet(api::contextNamespace))));
                default -> List.of();
            };
        } catch (CliException _) {
            return List.of();
        }
    }

    private static List<String> listed(Connection connection, Function<ApiClient, String> path) {
        try (ApiClient api = new ApiClient(connection, _ -> {})) {
            return api.list(path.apply(api)).stream()
                    .map(object -> object.at("/metadata/name").asText())
                    .toList();
        }
    }
}
