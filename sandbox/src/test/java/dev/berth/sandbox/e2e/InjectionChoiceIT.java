package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.node.InjectionChoice;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.sandbox.cluster.Kubeconfig;
import io.fabric8.kubernetes.client.KubernetesClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Execution(ExecutionMode.CONCURRENT)
class InjectionChoiceIT {
    @Test
    void theOperatorsAccountFindsDraAndNvidiasRuntimeClass() {
        try (Team team = SharedSandbox.team(0);
                KubernetesClient operator =
                        Kubeconfig.connect(team.sandbox().dir().secrets().resolve("operator.kubeconfig"))) {
            InjectionChoice.Cluster cluster =
                    InjectionChoice.inspect(operator, new ClusterCache(), "berth-system", Selector.ALL, "agent");

            assertThat(cluster.servesDra()).isTrue();
            assertThat(cluster.hasNvidiaRuntimeClass()).isTrue();
        }
    }
}
