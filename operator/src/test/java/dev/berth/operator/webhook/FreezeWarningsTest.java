package dev.berth.operator.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FreezeWarningsTest {
    private final Webhook webhook = new Webhook();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            berth.dev/vram: 8Gi, berth.dev/on-preempt: Freeze | resources: {limits: {memory: 8Gi}}    | memory limit
            berth.dev/vram: 8Gi, berth.dev/on-preempt: Freeze | resources: {limits: {memory: 12Gi}}   |
            berth.dev/vram: 8Gi                               | resources: {limits: {memory: 1Gi}}    |
            berth.dev/gpus: '1', berth.dev/on-preempt: freeze | resources: {limits: {memory: 4G}}     | memory limit
            berth.dev/vram: 8Gi, berth.dev/on-preempt: Freeze | livenessProbe: {httpGet: {port: 1}}   | liveness probe
            berth.dev/vram: 8Gi, berth.dev/on-preempt: Freeze | livenessProbe: {tcpSocket: {port: 1}} |
            berth.dev/vram: 8Gi, berth.dev/on-preempt: Freeze, berth.dev/gang: g, berth.dev/gang-size: '2' | args: [] | gang
            berth.dev/vram: 8Gi, berth.dev/idle-timeout: 1h, berth.dev/preemptible: 'false' | args: [] | not preemptible
            """)
    void warnsOnlyOfWhatPlainlyStandsInTheWay(String annotations, String container, String expected) {
        List<String> warnings =
                webhook.admit(Webhook.pod(annotations, "containers: [{name: main, " + container + "}]"));

        if (expected == null) {
            assertThat(warnings).isEmpty();
        } else {
            assertThat(warnings).singleElement().asString().contains(expected);
        }
    }

    @Test
    void warnsIfNoGpuNodeHasTheMemory() {
        webhook.node("small", 81_920);
        webhook.put("Node", "name: small", "status: {allocatable: {memory: 16Gi}}");

        assertThat(webhook.admit(Webhook.pod(
                        "berth.dev/vram: 40Gi, berth.dev/on-preempt: Freeze", "containers: [{name: main}]")))
                .singleElement()
                .asString()
                .contains("No GPU node");
    }
}
