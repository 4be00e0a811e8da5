package dev.berth.cli.model;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.DisruptionCause;
import dev.berth.api.EvictionRequest;
import dev.berth.api.PodRequests;
import dev.berth.cli.Samples;
import org.junit.jupiter.api.Test;

class PodsTest {
    private static final EvictionRequest EVICTION = new EvictionRequest("e", DisruptionCause.Drained, "D.", 0, true);
    private static final String DETACHED = "{'kind': 'Job', 'controller': false}, {'kind': 'Node', 'controller': true}";

    @Test
    void onlyAnEvictionRequestAsksAPodToLeave() {
        assertThat(Pods.isAskedToLeave(pod("", PodRequests.of(EVICTION)))).isTrue();
        assertThat(Pods.isAskedToLeave(pod("", PodRequests.of(EVICTION.cancel(0)))))
                .isFalse();
        assertThat(Pods.isAskedToLeave(Samples.json("{}"))).isFalse();
    }

    @Test
    void aJobCreatesAgainThePodThatBerthHasDetachedFromIt() {
        assertThat(Pods.wouldBeCreatedAgain(pod("{'kind': 'Job', 'controller': true}", PodRequests.NONE)))
                .isTrue();
        assertThat(Pods.wouldBeCreatedAgain(pod(DETACHED, PodRequests.of(EVICTION.cancel(0)))))
                .isTrue();
        assertThat(Pods.wouldBeCreatedAgain(pod(DETACHED, PodRequests.NONE))).isFalse();
    }

    private static JsonNode pod(String owners, PodRequests requests) {
        ObjectNode pod = (ObjectNode) Samples.json("{'metadata': {'ownerReferences': [" + owners + "]}}");
        requests.annotations().forEach((key, value) -> {
            if (value != null) {
                pod.withObject("/metadata/annotations").put(key, value);
            }
        });
        return pod;
    }
}
