package dev.berth.operator.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.operator.cache.MinDomains;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SchedulingMutationTest {
    private static final String ADDED = "{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}";

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{key: nvidia.com/gpu, operator: Equal, value: present, effect: NoSchedule}",
                "{key: nvidia.com/gpu}",
                "{key: nvidia.com/gpu, operator: Gt, value: '1'}",
                "{key: nvidia.com/gpu, operator: Exists, effect: NoExecute}",
                "{operator: Exists, effect: PreferNoSchedule}",
                "{key: team, operator: Exists}"
            })
    void aTolerationThatMissesSomeGpuTaintGetsBerthsBesideIt(String own) {
        assertThat(mutated("{spec: {tolerations: [" + own + "]}}"))
                .isEqualTo(yaml("{spec: {tolerations: [" + own + ", " + ADDED + "]}}"));
    }

    @ParameterizedTest
    @ValueSource(strings = {ADDED, "{operator: Exists}", "{key: nvidia.com/gpu, operator: Exists}"})
    void aTolerationOfEveryGpuTaintIsEnough(String own) {
        String pod = "{spec: {tolerations: [" + own + "]}}";
        assertThat(mutated(pod)).isEqualTo(yaml(pod));
    }

    @Test
    void minDomainsMovesOnlyWhereThePinWouldChangeItsMeaning() {
        ObjectNode pod = mutated("""
                spec:
                  topologySpreadConstraints:
                    - {topologyKey: zone, whenUnsatisfiable: DoNotSchedule, minDomains: 3}
                    - {topologyKey: host, whenUnsatisfiable: DoNotSchedule, minDomains: 2, nodeAffinityPolicy: Honor}
                    - {topologyKey: rack, whenUnsatisfiable: DoNotSchedule, minDomains: 4, nodeAffinityPolicy: Ignore}
                    - {topologyKey: invalid, whenUnsatisfiable: ScheduleAnyway, minDomains: 5}
                """);

        assertThat(pod.at("/metadata/annotations").path(MinDomains.ANNOTATION).asText())
                .isEqualTo("zone=3,host=2");
        assertThat(pod.findValuesAsText("minDomains")).containsExactly("4", "5");
    }

    private static ObjectNode mutated(String manifest) {
        ObjectNode once = yaml(manifest);
        SchedulingMutation.apply(once);
        ObjectNode twice = once.deepCopy();
        SchedulingMutation.apply(twice);
        assertThat(twice).isEqualTo(once);
        return once;
    }

    private static ObjectNode yaml(String text) {
        return new KubernetesSerialization().unmarshal("---\n" + text, ObjectNode.class);
    }
}
