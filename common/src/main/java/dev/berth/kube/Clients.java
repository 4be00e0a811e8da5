package dev.berth.kube;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.api.model.KubernetesResource;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;

/** Makes the client of a Berth program, from its service account or from {@code KUBECONFIG}. */
public final class Clients {
    private static final int REQUEST_TIMEOUT_MILLIS = 15_000;

    private Clients() {}

    /**
     * The client does not retry. A conditional write must be decided again from fresh state, and an eviction's 429 is
     * an answer.
     */
    public static KubernetesClient connect(String program) {
        return connect(program, new KubernetesSerialization());
    }

    /** The same for a program that watches few kinds. It does not load the hundreds of others, which take megabytes. */
    public static KubernetesClient connect(String program, List<Class<? extends KubernetesResource>> watched) {
        KubernetesSerialization serialization = new KubernetesSerialization(new ObjectMapper(), false);
        // A watch sends its errors as this.
        serialization.registerKubernetesResource("v1", "Status", Status.class);
        watched.forEach(serialization::registerKubernetesResource);
        return connect(program, serialization);
    }

    private static KubernetesClient connect(String program, KubernetesSerialization serialization) {
        Config config = Config.autoConfigure(null);
        config.setUserAgent(program);
        config.setRequestRetryBackoffLimit(0);
        // The client has read this variable already.
        if (System.getenv("KUBERNETES_REQUEST_TIMEOUT") == null) {
            config.setRequestTimeout(REQUEST_TIMEOUT_MILLIS);
        }
        return new KubernetesClientBuilder()
                .withKubernetesSerialization(serialization)
                .withHttpClientFactory(new ProbedSockets())
                .withConfig(config)
                .build();
    }
}
