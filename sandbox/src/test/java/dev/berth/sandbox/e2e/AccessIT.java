package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.api.GpuNode;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Execution(ExecutionMode.CONCURRENT)
class AccessIT {
    @Test
    void anAgentsTokenWritesNoOtherNodeAndReadsNoSecret() {
        try (Team team = SharedSandbox.team(0);
                KubernetesClient agent = dev.berth.sandbox.cluster.Kubeconfig.connect(
                        dev.berth.sandbox.cluster.BerthParts.agentKubeconfig(
                                team.sandbox().dir(), "node-0"))) {
            Consumer<String> touchStatus = node -> agent.resources(GpuNode.class)
                    .withName(node)
                    .subresource("status")
                    .patch(PatchContext.of(PatchType.JSON_MERGE), "{}");

            touchStatus.accept("node-0");

            assertThatThrownBy(() -> touchStatus.accept("node-1"))
                    .hasMessageContaining("only the objects of its own node");
            assertThatThrownBy(() -> agent.resources(GpuNode.class)
                            .withName("node-0")
                            .patch(PatchContext.of(PatchType.JSON_MERGE), "{}"))
                    .hasMessageContaining("forbidden");
            assertThatThrownBy(() -> agent.leases()
                            .inNamespace("berth-system")
                            .withName("berth-operator")
                            .patch(PatchContext.of(PatchType.JSON_MERGE), "{}"))
                    .hasMessageContaining("its own node");
            assertThatThrownBy(() -> agent.secrets()
                            .inNamespace("berth-system")
                            .withName("berth-webhook-tls")
                            .get())
                    .hasMessageContaining("forbidden");
        }
    }

    @Test
    void theStandardRolesCoverGpuWorkloadsAndOnlyTheirOwnNamespacesUsage() {
        try (Team team = SharedSandbox.team(0)) {
            Stream.of("view", "edit", "admin")
                    .forEach(role -> team.kubectl(
                                    "create", "rolebinding", role, "--clusterrole=" + role, "--user=" + role)
                            .orThrow());
            BiFunction<String, String, Boolean> may =
                    (user, verb) -> team.kubectl("auth", "can-i", verb, "gpuworkloads", "--as=" + user)
                            .succeeded();

            team.eventually(() -> assertThat(List.of(
                            may.apply("view", "list"),
                            may.apply("view", "create"),
                            may.apply("edit", "create"),
                            may.apply("admin", "delete")))
                    .containsExactly(true, false, true, true));
            assertThat(team.kubectl("get", "gpuusages", "--as=view").succeeded())
                    .isTrue();
            assertThat(List.of("patch gpuusages", "list clustergpuusages -A", "list gpunodehistories -A"))
                    .noneMatch(right -> team.kubectl(("auth can-i --as=admin " + right).split(" "))
                            .succeeded());
        }
    }
}
