package dev.berth.cli.kube;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.cli.text.Json;
import org.junit.jupiter.api.Test;

class RequestRefusedExceptionTest {
    @Test
    void missingCrdsAreToldFromAMissingObject() {
        RequestRefusedException noKind =
                new RequestRefusedException(404, BerthClient.BERTH + "/gpunodes/n", "404 page not found");
        assertThat(noKind).hasMessageContaining("install Berth");
        assertThat(noKind.missingObject()).isFalse();
        assertThat(new RequestRefusedException(
                                404, BerthClient.BERTH + "/gpunodes/n", "{\"details\": {\"name\": \"n\"}}")
                        .missingObject())
                .isTrue();
    }

    @Test
    void aMissingRightIsToldFromAnAdmissionRule() {
        RequestRefusedException rbac = forbidden(
                "pods is forbidden: User \"ann\" cannot list resource \"pods\" in API group \"\" in the namespace \"lab\"");
        assertThat(rbac.lacksRight()).isTrue();
        assertThat(rbac)
                .hasMessage(
                        "ann may not list pods in the namespace \"lab\"; ask an administrator for that right, or name another namespace with -n");
        RequestRefusedException rule =
                forbidden("admission webhook \"gpuworkloads.berth.dev\" denied the request: spec.priority: too high");
        assertThat(rule.lacksRight()).isFalse();
        assertThat(rule).hasMessage("spec.priority: too high");
    }

    @Test
    void anEvictionThatAwaitsACheckpointIsToldFromOneThatABudgetRefuses() {
        String budget = "{\"details\": {\"causes\": [{\"reason\": \"DisruptionBudget\"}]}}";
        assertThat(new RequestRefusedException(429, "/", budget).awaitsCheckpoint())
                .isFalse();
        assertThat(new RequestRefusedException(500, "/", "{}").awaitsCheckpoint())
                .isFalse();
        assertThat(new RequestRefusedException(429, "/", "{}").awaitsCheckpoint())
                .isTrue();
    }

    private static RequestRefusedException forbidden(String message) {
        return new RequestRefusedException(
                403, "/", Json.object().put("message", message).toString());
    }
}
