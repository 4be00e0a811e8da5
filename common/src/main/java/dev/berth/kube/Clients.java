package dev.berth.kube;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;

/** Configures the clients of a Berth program, from its service account or from {@code KUBECONFIG}. */
public final class Clients {
    private static final int REQUEST_TIMEOUT_MILLIS = 15_000;
    private static final long PING_MILLIS = 10_000;

    private Clients() {}

    /**
     * The clients do not retry. A conditional write must be decided again from fresh state, and an eviction's 429 is an
     * answer.
     */
    public static Config configure(String program) {
        Config config = Config.autoConfigure(null);
        config.setUserAgent(program);
        config.setRequestRetryBackoffLimit(0);
        config.setWebsocketPingInterval(PING_MILLIS);
        // The configuration has read this variable already.
        if (System.getenv("KUBERNETES_REQUEST_TIMEOUT") == null) {
            config.setRequestTimeout(REQUEST_TIMEOUT_MILLIS);
        }
        return config;
    }

    /** Makes fabric8's typed client, for the requests that are rare. The program must have {@code kubernetes-client}. */
    public static KubernetesClient connect(Config config) {
        return new KubernetesClientBuilder()
                .withHttpClientFactory(new HttpClientFactory())
                .withConfig(config)
                .build();
    }
}
