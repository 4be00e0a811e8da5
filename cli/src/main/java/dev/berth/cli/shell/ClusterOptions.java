package dev.berth.cli.shell;

import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.kube.Connection;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** kubectl's usual flags. They may stand before or after the subcommand. */
public class ClusterOptions {
    @Option(
            names = "--kubeconfig",
            paramLabel = "FILE",
            scope = ScopeType.INHERIT,
            description = "Default: KUBECONFIG, else ~/.kube/config.")
    private @Nullable Path kubeconfig;

    @Option(
            names = "--context",
            paramLabel = "CONTEXT",
            scope = ScopeType.INHERIT,
            description = "The kubeconfig's context to use.")
    private @Nullable String context;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAMESPACE",
            scope = ScopeType.INHERIT,
            description = "Default: the context's.")
    private @Nullable String namespace;

    @Option(names = "--as", paramLabel = "USER", scope = ScopeType.INHERIT, description = "The user to impersonate.")
    private @Nullable String user;

    @Option(
            names = "--request-timeout",
            paramLabel = "TIME",
            scope = ScopeType.INHERIT,
            description = "The longest wait for one request. Default: 15s.")
    private Duration timeout = Duration.ofSeconds(15);

    public Connection connection() {
        return new Connection(
                Optional.ofNullable(kubeconfig),
                Optional.ofNullable(context),
                Optional.ofNullable(user),
                // To kubectl, zero means no limit.
                timeout.isZero() ? Duration.ofDays(1) : timeout);
    }

    /** The namespace, if the command line names one. */
    public Optional<String> namespace() {
        return Optional.ofNullable(namespace).map(name -> ApiClient.checked("namespace", name));
    }

    public BerthClient cluster(ApiClient api) {
        return new BerthClient(api, namespace().orElseGet(api::contextNamespace));
    }
}
