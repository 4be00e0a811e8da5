package dev.berth.operator.webhook;

import static dev.berth.operator.webhook.Webhook.container;
import static dev.berth.operator.webhook.Webhook.pod;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.operator.node.GpuInjection;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A pod that Berth has bound comes back, from a backup or by a second {@code kubectl apply}. */
class SubmittedAgainTest {
    private static final String SPEC =
            """
            schedulerName: hami-scheduler, terminationGracePeriodSeconds: 5, tolerations: [{key: own, operator: Exists}],
            topologySpreadConstraints: [{topologyKey: zone, minDomains: 2, whenUnsatisfiable: DoNotSchedule}],
            affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
              {matchFields: [{key: metadata.name, operator: In, values: [small]}]},
              {matchExpressions: [{key: zone, operator: Exists}]}]}}},
            containers: [%s, {name: b, resources: {limits: {nvidia.com/gpu: 1}}, env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}],
              lifecycle: {preStop: {exec: {command: [sh, -c, stop]}}}}]
            """.formatted(container("a", "nvidia.com/gpu: 1")).replace('\n', ' ');

    private final Webhook webhook = new Webhook();

    @ParameterizedTest
    @EnumSource
    void aRestoredPodIsAsItWasWhenItWasFirstAdmitted(GpuInjection.Mode mode) throws Exception {
        Webhook injecting = new Webhook(mode);
        ObjectNode pod = manifest();
        injecting.adopt(pod);
        ObjectNode admitted = pod.deepCopy();
        injecting.bind(pod);
        pod.withObject("/metadata/annotations")
                .put("berth.dev/displacement", "{}")
                .put("berth.dev/replaces", "uid")
                .put("berth.dev/spec-hash", "1");

        assertThat(injecting.admit(pod)).singleElement().asString().contains("berth.dev/grant-id");

        String claimName = "berth-gpu-[0-9a-f-]{36}";
        assertThat(new ObjectMapper().readTree(pod.toString().replaceAll(claimName, "")))
                .isEqualTo(new ObjectMapper().readTree(admitted.toString().replaceAll(claimName, "")));
    }

    @Test
    void aRestoredPodThatHadOnlyThePinMayRunOnAnyNode() {
        ObjectNode pod = pod("berth.dev/vram: 4Gi", "containers: [{name: main}]");
        webhook.admit(pod);
        webhook.bind(pod);

        webhook.admit(pod);

        assertThat(pod.at("/spec/affinity/nodeAffinity")).isEmpty();
        assertThat(pod.at("/spec/nodeName").isMissingNode()).isTrue();
    }

    @Test
    void aGrantIsDroppedAlsoFromAPodThatAsksForNoGpu() {
        ObjectNode pod = pod("berth.dev/grant-id: g, berth.dev/assigned-gpus: g0", "containers: [{name: main}]");

        WebhookRequest.Answer answer =
                webhook.admission.pod(new WebhookRequest("ns", "somebody", pod, pod.missingNode(), false));

        assertThat(((WebhookRequest.Allow) answer).changes().get("/metadata/annotations"))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "'', '', true",
        "nvidia.com/gpu: 1, nvidia.com/gpu: 2, false",
        "Seconds: 5, Seconds: 6, false",
        "stop, halt, false",
        "minDomains: 2, minDomains: 3, false",
        "'key: zone', 'key: rack', false"
    })
    void aSecondApplyChangesOnlyWhatTheAuthorChanged(String from, String to, boolean unchanged) {
        ObjectNode stored = manifest();
        webhook.adopt(stored);
        webhook.bind(stored);
        ObjectNode applied = stored.deepCopy();
        ObjectNode again = (ObjectNode) pod("", SPEC.replace(from, to)).path("spec");
        for (String field : List.of(
                "schedulerName",
                "terminationGracePeriodSeconds",
                "tolerations",
                "topologySpreadConstraints",
                "affinity")) {
            applied.withObject("/spec").set(field, again.get(field));
        }
        ObjectNode second = applied.withObject("/spec/containers/1");
        second.set("resources", again.at("/containers/1/resources"));
        second.set("lifecycle", again.at("/containers/1/lifecycle"));
        second.withObject("/env/0").put("value", "all");

        WebhookRequest.Answer answer =
                ReappliedPod.review(new WebhookRequest("ns", "somebody", applied, stored, false));

        assertThat(stored.path("spec")
                        .equals(((WebhookRequest.Allow) answer).changes().get("/spec")))
                .isEqualTo(unchanged);
    }

    @ParameterizedTest
    @CsvSource({"small,true", "other,false"})
    void aWaitingPodThatNamedItsNodeMayNameItAgain(String node, boolean unchanged) {
        ObjectNode stored = pod(
                "",
                "nodeName: small, schedulerName: default-scheduler, containers: [" + container("a", "nvidia.com/gpu: 1")
                        + "]");
        webhook.adopt(stored);
        ObjectNode applied = stored.deepCopy();
        applied.withObject("/spec").put("nodeName", node);

        WebhookRequest.Answer answer =
                ReappliedPod.review(new WebhookRequest("ns", "somebody", applied, stored, false));

        assertThat(stored.path("spec")
                        .equals(((WebhookRequest.Allow) answer).changes().get("/spec")))
                .isEqualTo(unchanged);
    }

    private static ObjectNode manifest() {
        return pod("berth.dev/checkpoint-signal: USR1", SPEC);
    }
}
