package dev.berth.cli.kube;

import dev.berth.cli.model.CliException;
import dev.berth.request.Spelling;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.NamedContext;
import io.fabric8.kubernetes.client.Config;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the cluster as kubectl would. */
public record Connection(
        Optional<Path> kubeconfig, Optional<String> context, Optional<String> impersonate, Duration timeout) {
    private static final String FALLBACK_SERVER = "https://kubernetes.default.svc";

    public List<String> contexts() {
        return load().getContexts().stream().map(NamedContext::getName).toList();
    }

    /** Returns the settings for lists and watches, whose requests have this connection's timeout. */
    public Config watchConfig() {
        Config config = config();
        config.setRequestTimeout(config.getConnectionTimeout());
        return config;
    }

    Config config() {
        Config config = load();
        List<String> known =
                config.getContexts().stream().map(NamedContext::getName).toList();
        // fabric8 would go on with the current context, or a default address: a cluster that nobody meant.
        if (context.isPresent() && !known.contains(context.get())) {
            throw new CliException("the kubeconfig has no context " + Text.quote(context.get()) + "; "
                    + (known.isEmpty()
                            ? "it has none at all"
                            : "did you mean " + Spelling.nearest(context.get(), known) + "?"));
        }
        if (config.getMasterUrl().startsWith(FALLBACK_SERVER) && System.getenv("KUBERNETES_SERVICE_HOST") == null) {
            throw new CliException("no cluster is configured; set KUBECONFIG, or pass --kubeconfig or --context");
        }
        // kubectl never sends loopback through a proxy.
        config.setNoProxy(Stream.concat(
                        Stream.ofNullable(config.getNoProxy()).flatMap(Arrays::stream),
                        Stream.of("localhost", "127.0.0.1"))
                .toArray(String[]::new));
        impersonate.ifPresent(config::setImpersonateUsername);
        config.setUserAgent("kubectl-berth");
        config.setRequestRetryBackoffLimit(0);
        config.setConnectionTimeout((int) Math.min(timeout.toMillis(), Integer.MAX_VALUE));
        config.setHttp2Disable(true);
        return config;
    }

    private Config load() {
        kubeconfig.ifPresent(file -> {
            if (!Files.isReadable(file)) {
                throw new CliException("--kubeconfig: cannot read " + file);
            }
            System.setProperty(Config.KUBERNETES_KUBECONFIG_FILE, file.toString());
        });
        try {
            return Config.autoConfigure(context.orElse(null));
        } catch (RuntimeException e) {
            // The parser's own message would quote the file, credentials included.
            throw new CliException("cannot load the kubeconfig (" + e.getClass().getSimpleName()
                    + "); check it with kubectl config view");
        }
    }
}
