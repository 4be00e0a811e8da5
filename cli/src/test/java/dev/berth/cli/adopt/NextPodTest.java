package dev.berth.cli.adopt;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.berth.cli.adopt.NextPod.Kind;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class NextPodTest {
    private static final String TEMPLATE = "template: {spec: {containers: [{name: main}]}}";

    private final Map<Kind, List<JsonNode>> objects = new EnumMap<>(Kind.class);

    @Test
    void eachWorkloadIsListedOnceByItsTopController() throws Exception {
        add(Kind.Deployment, "web", "", "spec: {replicas: 0, " + TEMPLATE + "}");
        add(Kind.ReplicaSet, "web-1", "web", "spec: {replicas: 1, " + TEMPLATE + "}");
        add(Kind.Pod, "web-1-a", "web-1", "spec: {}");
        add(Kind.CronJob, "nightly", "", "spec: {jobTemplate: {spec: {" + TEMPLATE + "}}}");
        add(Kind.Job, "nightly-1", "nightly", "spec: {" + TEMPLATE + "}");
        add(Kind.ReplicaSet, "rollout-old", "rollout", "spec: {replicas: 0, " + TEMPLATE + "}");
        add(Kind.ReplicaSet, "rollout-new", "rollout", "spec: {replicas: 1, " + TEMPLATE + "}");

        assertThat(next()).extracting(NextPod::name).containsExactly("web", "nightly", "rollout-new");
        assertThat(next())
                .allMatch(next ->
                        next.pod().at("/spec/containers/0/name").asText().equals("main"));
    }

    @Test
    void finishedWorkAndBerthsOwnAreLeftOut() throws Exception {
        add(Kind.Job, "done", "", "status: {conditions: [{type: Complete, status: 'True'}]}");
        add(Kind.Job, "suspended", "", "status: {conditions: [{type: Suspended, status: 'True'}]}");
        add(Kind.Pod, "failed", "", "status: {phase: Failed}");
        add(Kind.Deployment, "ours", "", "spec: {template: {metadata: {annotations: {berth.dev/vram: 1Gi}}}}");

        assertThat(next()).extracting(NextPod::name).containsExactly("suspended");
    }

    @Test
    void onePodOfAnotherControllerStandsForThoseWithTheSameRequest() throws Exception {
        String gpus = "spec: {containers: [{resources: {limits: {nvidia.com/gpu: %s}}}]}";
        add(Kind.Pod, "head", "ray", gpus.formatted(0));
        add(Kind.Pod, "worker-0", "ray", gpus.formatted(2));
        add(Kind.Pod, "worker-1", "ray", gpus.formatted(2));
        add(Kind.Pod, "kai", "ray", gpus.formatted(0))
                .withObject("/metadata/annotations")
                .put("gpu-memory", "500");
        add(Kind.Pod, "bare-0", "", gpus.formatted(2));
        add(Kind.Pod, "bare-1", "", gpus.formatted(2));

        assertThat(next()).extracting(NextPod::name).containsExactly("head", "worker-0", "kai", "bare-0", "bare-1");
    }

    @Test
    void aRunningPodKeepsItsNodeOnlyIfItsAuthorChoseIt() throws Exception {
        String spec = "spec: {nodeName: gpu-1}";
        add(Kind.Pod, "scheduled", "", spec);
        add(Kind.Pod, "pinned", "", spec)
                .withArray("/metadata/managedFields")
                .addObject()
                .withObject("/fieldsV1/f:spec")
                .putObject("f:nodeName");

        assertThat(next())
                .extracting(next -> next.pod().path("spec").toString())
                .containsExactly("{}", "{\"nodeName\":\"gpu-1\"}");
    }

    private ObjectNode add(Kind kind, String name, String controller, String rest) throws JsonProcessingException {
        ObjectNode object = (ObjectNode) new YAMLMapper().readTree(rest);
        ObjectNode metadata = object.putObject("metadata").put("name", name).put("uid", name);
        if (!controller.isEmpty()) {
            metadata.putArray("ownerReferences")
                    .addObject()
                    .put("uid", controller)
                    .put("controller", true);
        }
        objects.computeIfAbsent(kind, _ -> new ArrayList<>()).add(object);
        return object;
    }

    private List<NextPod> next() {
        return NextPod.of(kind -> objects.getOrDefault(kind, List.of()));
    }
}
