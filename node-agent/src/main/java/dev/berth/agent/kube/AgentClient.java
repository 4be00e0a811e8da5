package dev.berth.agent.kube;

import com.fasterxml.jackson.annotation.JsonIncludeProperties;
import dev.berth.kube.RestClient;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.client.Config;
import java.util.Map;

/** Makes the agent's client. It reads only a few fields of a pod, because the rest can parse into a hundred megabytes. */
public final class AgentClient {
    @JsonIncludeProperties({"priority", "containers"})
    private interface OfSpec {}

    @JsonIncludeProperties("resources")
    private interface OfContainer {}

    @JsonIncludeProperties("limits")
    private interface OfResources {}

    @JsonIncludeProperties({"phase", "conditions", "containerStatuses", "initContainerStatuses"})
    private interface OfStatus {}

    @JsonIncludeProperties({"name", "restartCount"})
    private interface OfContainerStatus {}

    private AgentClient() {}

    public static RestClient connect(Config config) {
        return new RestClient(
                config,
                Map.of(
                        PodSpec.class, OfSpec.class,
                        Container.class, OfContainer.class,
                        ResourceRequirements.class, OfResources.class,
                        PodStatus.class, OfStatus.class,
                        ContainerStatus.class, OfContainerStatus.class));
    }
}
