package dev.berth.cli.complete;

import dev.berth.cli.kube.Api;
import dev.berth.cli.kube.Cluster;
import dev.berth.cli.kube.Connection;
import dev.berth.cli.model.CliException;
import dev.berth.cli.text.Line;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The names that completion offers. A cluster that is slow or says no gives none, since an error would spoil the prompt. */
public final class ClusterNames implements Completion.Source {
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    @Override
    public List<String> names(String label, Map<String, String> flags) {
        Function<String, Optional<String>> flag = name -> Optional.ofNullable(flags.get(name));
        Connection connection = new Connection(
                flag.apply("--kubeconfig").map(Path::of), flag.apply("--context"), flag.apply("--as"), PATIENCE);
        try {
            return switch (label) {
                case "CONTEXT" ->
                    connection.contexts().stream()
                            .map(name -> Line.of(name).toString())
                            .toList();
                case "NAMESPACE" -> listed(connection, _ -> "/api/v1/namespaces");
                case "NODE" -> listed(connection, _ -> Cluster.BERTH + "/gpunodes");
                case "WORKLOAD" ->
                    listed(
                            connection,
                            api -> Cluster.workloadsPath(Api.checked(
                                    "namespace", flag.apply("--namespace").orElseGet(api::contextNamespace))));
                default -> List.of();
            };
        } catch (CliException _) {
            return List.of();
        }
    }

    private static List<String> listed(Connection connection, Function<Api, String> path) {
        try (Api api = new Api(connection, _ -> {})) {
            return api.list(path.apply(api)).stream()
                    .map(object -> object.at("/metadata/name").asText())
                    .toList();
        }
    }
}
