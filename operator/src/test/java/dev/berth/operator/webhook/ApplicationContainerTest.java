package dev.berth.operator.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.request.RequestKey;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ApplicationContainerTest {
    private final Webhook webhook = new Webhook();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # containers      | the author's     | default | chosen | guessed
            main              | main             |         | main   | false
            wait main         | wait main        | main    | main   | false
            wait main         | wait main        | gone    | wait   | true
            injected main     | main             |         | main   | false
            injected main log | main log         |         | main   | true
            istio-proxy main  | istio-proxy main |         | main   | true
            """)
    void theGpuGoesToTheApplication(String containers, String authored, String named, String chosen, boolean guessed) {
        ObjectNode pod = pod(containers, authored);
        if (named != null) {
            pod.withObject("/metadata/annotations").put("kubectl.kubernetes.io/default-container", named);
        }

        List<String> warnings = webhook.admit(pod);

        assertThat(Webhook.request(pod)).containsEntry(RequestKey.CONTAINERS, chosen);
        assertThat(warnings).hasSize(guessed ? 1 : 0).allMatch(warning -> warning.contains('"' + chosen + '"'));
    }

    @Test
    void aLimitThatALimitRangeAddedAsksForNothing() {
        ObjectNode pod = pod("main", "main");
        pod.withObject("/spec/containers/0/resources/limits").put("nvidia.com/gpu", "2");

        webhook.admit(pod);
        webhook.bind(pod);

        assertThat(Webhook.seen(pod)).isEqualTo("main=g0:4096");
        assertThat(pod.at("/spec/containers/0/resources/limits")).hasToString("{\"nvidia.com/gpu\":\"0\"}");
    }

    private static ObjectNode pod(String containers, String authored) {
        ObjectNode pod = Webhook.pod("berth.dev/vram: 4Gi", "");
        List.of(containers.split(" "))
                .forEach(name -> pod.withArray("/spec/containers").addObject().put("name", name));
        ObjectNode fields =
                pod.withArray("/metadata/managedFields").addObject().withObject("/fieldsV1/f:spec/f:containers");
        List.of(authored.split(" ")).forEach(name -> fields.putObject("k:{\"name\":\"" + name + "\"}"));
        return pod;
    }
}
