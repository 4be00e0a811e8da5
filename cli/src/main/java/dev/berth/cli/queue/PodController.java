package dev.berth.cli.queue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.WorkloadState;
import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.WorkloadView;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A Job, a Deployment or a StatefulSet that a user has named, as kubectl spells it: {@code job/train}.
 *
 * @param kind in lower case
 */
record PodController(String kind, String group, String name) {
    private record Spelling(String kind, String group, String pattern) {}

    private static final List<Spelling> SPELLINGS = List.of(
            new Spelling("job", "batch", "jobs?(\\.batch)?"),
            new Spelling("deployment", "apps", "(deploy|deployments?)(\\.apps)?"),
            new Spelling("statefulset", "apps", "(sts|statefulsets?)(\\.apps)?"));

    /** The controllers that the text can mean: one for a name with such a kind, and one of each kind for a bare name. */
    static List<PodController> meantBy(String typed) {
        int slash = typed.indexOf('/');
        return SPELLINGS.stream()
                .filter(each -> slash < 0
                        || typed.substring(0, slash).toLowerCase(Locale.ROOT).matches(each.pattern()))
                .map(each -> new PodController(
                        each.kind(), each.group(), ApiClient.checked(each.kind(), typed.substring(slash + 1))))
                .toList();
    }

    /** The workloads of its pods, with those that wait first. It is empty if there is no such controller. */
    Optional<List<WorkloadView>> workloads(BerthClient cluster) {
        String path = "/apis/" + group + "/v1/namespaces/" + cluster.namespace() + "/" + kind + "s/" + name;
        return cluster.api().find(path).map(object -> {
            List<JsonNode> pods = cluster.api()
                    .list(BerthClient.podsPath(cluster.namespace())
                            + ApiClient.query("labelSelector", selector(object.at("/spec/selector"))));
            List<WorkloadView> workloads = waitingFirst(pods, cluster.workloadsHere());
            if (workloads.isEmpty()) {
                throw new CliException(
                        pods.isEmpty()
                                ? "the " + kind + " " + name + " has no pod; kubectl describe " + kind + " " + name
                                        + " says why"
                                : "no pod of the " + kind + " " + name + " has a GpuWorkload; if its template asks"
                                        + " for berth.dev/vram or berth.dev/gpus, try again in a moment");
            }
            return workloads;
        });
    }

    static List<WorkloadView> waitingFirst(List<JsonNode> pods, List<WorkloadView> workloads) {
        Map<String, WorkloadView> byPod = WorkloadView.byPodUid(workloads);
        return pods.stream()
                .flatMap(pod ->
                        Stream.ofNullable(byPod.get(pod.at("/metadata/uid").asText())))
                .sorted(Comparator.comparing((WorkloadView each) -> each.state().finished())
                        .thenComparing(each -> each.state() == WorkloadState.Running)
                        .thenComparing(each -> each.state() == WorkloadState.Succeeded)
                        .thenComparing(QueueEntry.IN_ORDER))
                .toList();
    }

    /** Writes a label selector as the API server's query parameter takes it. */
    static String selector(JsonNode selector) {
        return Stream.concat(
                        selector.path("matchLabels")
                                .propertyStream()
                                .map(label ->
                                        label.getKey() + "=" + label.getValue().asText()),
                        selector.path("matchExpressions").valueStream().map(PodController::requirement))
                .collect(Collectors.joining(","));
    }

    private static String requirement(JsonNode expression) {
        String key = expression.path("key").asText();
        String operator = expression.path("operator").asText();
        return switch (operator) {
            case "Exists" -> key;
            case "DoesNotExist" -> "!" + key;
            default ->
                key + " " + operator.toLowerCase(Locale.ROOT) + " "
                        + expression
                                .path("values")
                                .valueStream()
                                .map(JsonNode::asText)
                                .collect(Collectors.joining(",", "(", ")"));
        };
    }
}
