package dev.berth.cli.kube;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.cli.text.Json;
import org.junit.jupiter.api.Test;

class RefusalTest {
    @Test
    void missingCrdsAreToldFromAMissingObject() {
        Refusal noKind = new Refusal(404, Cluster.BERTH + "/gpunodes/n", "404 page not found");
        assertThat(noKind).hasMessageContaining("install Berth");
        assertThat(noKind.missingObject()).isFalse();
        assertThat(new Refusal(404, Cluster.BERTH + "/gpunodes/n", "{\"details\": {\"name\": \"n\"}}").missingObject())
                .isTrue();
    }

    @Test
    void aMissingRightIsToldFromAnAdmissionRule() {
        Refusal rbac = forbidden(
                "pods is forbidden: User \"ann\" cannot list resource \"pods\" in API group \"\" in the namespace \"lab\"");
        assertThat(rbac.lacksRight()).isTrue();
        assertThat(rbac)
                .hasMessage(
                        "ann may not list pods in the namespace \"lab\"; ask an administrator for that right, or name another namespace with -n");
        Refusal rule =
                forbidden("admission webhook \"gpuworkloads.berth.dev\" denied the request: spec.priority: too high");
        assertThat(rule.lacksRight()).isFalse();
        assertThat(rule).hasMessage("spec.priority: too high");
    }

    @Test
    void anEvictionThatAwaitsACheckpointIsToldFromOneThatABudgetRefuses() {
        String budget = "{\"details\": {\"causes\": [{\"reason\": \"DisruptionBudget\"}]}}";
        assertThat(new Refusal(429, "/", budget).awaitsCheckpoint()).isFalse();
        assertThat(new Refusal(500, "/", "{}").awaitsCheckpoint()).isFalse();
        assertThat(new Refusal(429, "/", "{}").awaitsCheckpoint()).isTrue();
    }

    private static Refusal forbidden(String message) {
        return new Refusal(403, "/", Json.object().put("message", message).toString());
    }
}
