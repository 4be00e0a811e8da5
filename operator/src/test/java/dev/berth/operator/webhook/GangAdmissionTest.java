package dev.berth.operator.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GangAdmissionTest {
    private static final String CONTAINERS = "containers: [{name: main}]";
    private static final String JOB = "/apis/batch/v1/namespaces/ns/jobs/train";
    private static final String OWNER =
            "ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, uid: u, controller: true}]";

    private final Webhook webhook = new Webhook();

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            berth.dev/gang: a, berth.dev/gang-size: '0'                           | berth.dev/gang-size
            berth.dev/gang: a, berth.dev/gang-size: '10001'                       | 10000
            berth.dev/gang: a, berth.dev/gang-size: two                           | berth.dev/gang-size
            berth.dev/gang: a                                                     | needs berth.dev/gang-size
            berth.dev/gang-size: '2'                                              | needs berth.dev/gang too
            berth.dev/gang: a/b, berth.dev/gang-size: '2'                         | is not a name
            berth.dev/gang: a, berth.dev/gang-size: '2', berth.dev/topology: a=b  | berth.dev/topology
            berth.dev/gangsize: '2'                                               | did you mean berth.dev/gang-size
            """)
    void aPodIsRefusedWithTheCause(String annotations, String named) {
        assertThat(webhook.refusal(Webhook.pod("berth.dev/gpus: '1', " + annotations, CONTAINERS)))
                .contains(named);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "berth.dev/gang-size: '1'",
                "berth.dev/gang-size: ' 2 ', berth.dev/gang: Run_7, berth.dev/topology: a.io/rack"
            })
    void aPodWithNoControllerMayNameItsGangOrStartByItself(String annotations) {
        assertThat(webhook.admit(Webhook.pod("berth.dev/gpus: '1', " + annotations, CONTAINERS)))
                .isEmpty();
    }

    /** Each gang has the size 3. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # kind      | spec                                       | named | outcome | about
            Job         | parallelism: 3, completions: 9             | false | allowed |
            Job         | parallelism: 0                             | false | allowed |
            Job         | parallelism: 2                             | false | refused | parallelism
            Job         | parallelism: 3, completions: 2             | false | refused | completions
            Job         | parallelism: 2                             | true  | allowed |
            CronJob     | parallelism: 2                             | false | refused | parallelism
            StatefulSet | replicas: 3                                | false | refused | podManagementPolicy
            StatefulSet | replicas: 3                                | true  | warned  | podManagementPolicy
            StatefulSet | replicas: 1                                | true  | allowed |
            StatefulSet | replicas: 3, podManagementPolicy: Parallel | false | allowed |
            StatefulSet | replicas: 2, podManagementPolicy: Parallel | false | warned  | spec.replicas
            Deployment  | replicas: 3                                | false | warned  | Recreate
            Deployment  | replicas: 3                                | true  | allowed |
            Deployment  | replicas: 3, strategy: {type: Recreate}    | false | allowed |
            """)
    void aControllerThatCannotFormItsGangIsToldSo(
            String kind, String spec, boolean named, String outcome, String about) {
        WebhookRequest.Answer answer = apply(
                controller(kind, "", spec, "berth.dev/gang-size: '3'" + (named ? ", berth.dev/gang: g" : "")), false);

        switch (outcome) {
            case "refused" ->
                assertThat(((WebhookRequest.Deny) answer).message()).contains(about);
            case "warned" ->
                assertThat(((WebhookRequest.Allow) answer).warnings())
                        .singleElement()
                        .asString()
                        .contains(about);
            default -> assertThat(answer).isEqualTo(WebhookRequest.Allow.AS_IS);
        }
    }

    @Test
    void aStoredJobIsOnlyWarnedAndAnObjectThatHoldsPartOfItsOwnersGangIsLeftAlone() {
        assertThat(((WebhookRequest.Allow)
                                apply(controller("Job", "", "parallelism: 2", "berth.dev/gang-size: '3'"), true))
                        .warnings())
                .hasSize(1);
        assertThat(apply(controller("StatefulSet", OWNER, "replicas: 1", "berth.dev/gang-size: '3'"), false))
                .isEqualTo(WebhookRequest.Allow.AS_IS);
    }

    @Test
    void aTopologyWithNoGangIsWarnedOf() {
        assertThat(((WebhookRequest.Allow)
                                apply(controller("Job", "", "parallelism: 2", "berth.dev/topology: rack"), false))
                        .warnings())
                .singleElement()
                .asString()
                .contains("berth.dev/gang-size");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            kai.scheduler/batch-min-member: '4'         | u     | 4
            scheduling.volcano.sh/group-min-member: '2' | u     | 2
            kai.scheduler/batch-min-member: '4'         | other | ""
            a: b                                        | u     | ""
            """)
    void adoptionCopiesTheSizeThatTheControllerStates(String annotation, String uid, String size) {
        webhook.stored.put(JOB, Webhook.yaml("metadata: {uid: %s, annotations: {%s}}".formatted(uid, annotation)));
        ObjectNode pod = podOfJob("kai-scheduler");

        webhook.adopt(pod);

        assertThat(pod.at("/metadata/annotations").path("berth.dev/gang-size").asText())
                .isEqualTo(size);
    }

    @Test
    void onlyAPodOfAnotherSchedulerIsRefusedWhileItsControllerCannotBeRead() {
        assertThat(webhook.refusal(podOfJob("volcano"))).contains("503");
        assertThat(webhook.adopt(podOfJob("default-scheduler"))).isEmpty();
    }

    private static ObjectNode podOfJob(String scheduler) {
        return Webhook.yaml("metadata: {%s}\nspec: {schedulerName: %s, containers: [%s]}"
                .formatted(OWNER, scheduler, Webhook.container("main", "nvidia.com/gpu: 1")));
    }

    private static ObjectNode controller(String kind, String metadata, String spec, String annotations) {
        String inner = "{%s, template: {metadata: {annotations: {berth.dev/gpus: '1', %s}}, spec: {%s}}}"
                .formatted(spec, annotations, CONTAINERS);
        return Webhook.yaml("kind: %s\nmetadata: {%s}\nspec: %s"
                .formatted(kind, metadata, kind.equals("CronJob") ? "{jobTemplate: {spec: " + inner + "}}" : inner));
    }

    private WebhookRequest.Answer apply(ObjectNode object, boolean isUpdate) {
        return webhook.admission.template(new WebhookRequest(
                "ns", "somebody", object, isUpdate ? object.deepCopy() : MissingNode.getInstance(), false));
    }
}
