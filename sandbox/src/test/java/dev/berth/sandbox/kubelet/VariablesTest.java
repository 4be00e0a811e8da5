package dev.berth.sandbox.kubelet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VariablesTest {
    private static final ConfigSource CONFIG = new ConfigSource() {
        @Override
        public Map<String, byte[]> configMap(String name, Boolean optional) {
            return Map.of("RATE", "0.1".getBytes(StandardCharsets.UTF_8));
        }

        @Override
        public Map<String, byte[]> secret(String name, Boolean optional) {
            return Map.of();
        }
    };

    @ParameterizedTest
    @CsvSource({"$(A)Mi, $1Mi", "$$(A), $(A)", "$(B), $(B)", "$A $(A, $A $(A"})
    void expandsAsKubernetesDoes(String text, String expected) {
        assertThat(Variables.expand(text, Map.of("A", "$1"))).isEqualTo(expected);
    }

    @Test
    void laterVariablesSeeEarlierOnes() {
        assertThat(variablesOf("""
                envFrom: [{prefix: MY_, configMapRef: {name: c}}],
                env: [
                  {name: GPU, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['a.dev/gpu']"}}},
                  {name: BOTH, value: "$(GPU) $(MY_RATE) $(LATER)"},
                  {name: LATER},
                  {name: LEFT_OUT, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}]
                """))
                .isEqualTo(Map.of("MY_RATE", "0.1", "GPU", "GPU-1", "BOTH", "GPU-1 0.1 $(LATER)", "LATER", ""));
    }

    @Test
    void aMissingKeyIsAnError() {
        assertThatThrownBy(() -> variablesOf("env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]"))
                .hasMessage("key \"k\" not found");
    }

    private static Map<String, String> variablesOf(String container) {
        Pod pod = new KubernetesSerialization()
                .unmarshal(
                        "metadata: {annotations: {a.dev/gpu: GPU-1}}\nspec: {containers: [{%s}]}".formatted(container),
                        Pod.class);
        return Variables.of(pod, pod.getSpec().getContainers().getFirst(), CONFIG);
    }
}
