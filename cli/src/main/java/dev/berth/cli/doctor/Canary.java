package dev.berth.cli.doctor;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.PodAnnotation;
import dev.berth.api.WorkloadState;
import dev.berth.cli.model.Pods;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.text.Json;
import dev.berth.request.Durations;
import dev.berth.request.RequestKey;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** A pod that asks for the least memory at the lowest priority, and exits 0 only if it sees exactly its GPU. */
record Canary(String image, JsonNode agentPod) {
    static final String LABEL = "app.kubernetes.io/name=berth-canary";
    private static final String INJECTION =
            "Make the chart's gpu.injection and gpu.runtimeClass match the node's container runtime";
    private static final Set<String> FATAL_WAIT_REASONS = Set.of(
            "ErrImagePull",
            "ImagePullBackOff",
            "InvalidImageName",
            "ErrImageNeverPull",
            "CreateContainerError",
            "CreateContainerConfigError");
    private static final Set<String> NO_ROOM =
            Set.of("InsufficientVram", "ReservedForOlder", "GpuUnavailable", "QuotaExceeded", "NoMatchingNode");

    ObjectNode pod(String name, Optional<String> node, Duration timeout) {
        ObjectNode pod = Json.object().put("apiVersion", "v1").put("kind", "Pod");
        pod.putObject("metadata").put("name", name).putObject("labels").put("app.kubernetes.io/name", "berth-canary");
        pod.withObject("/metadata/annotations")
                .put(RequestKey.VRAM.annotation(), "1Mi")
                .put(RequestKey.PRIORITY.annotation(), String.valueOf(Integer.MIN_VALUE))
                .put(RequestKey.PREEMPTIBLE.annotation(), "true");
        // The deadline frees the grant even if this program is killed.
        ObjectNode spec = pod.putObject("spec")
                .put("restartPolicy", "Never")
                .put("automountServiceAccountToken", false)
                .put("terminationGracePeriodSeconds", 1)
                .put("activeDeadlineSeconds", timeout.toSeconds() + 1);
        Stream.of("imagePullSecrets", "tolerations")
                .filter(agentPod::has)
                .forEach(field -> spec.set(field, agentPod.get(field)));
        node.ifPresent(wanted -> spec.withArray(
                        "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms")
                .addObject()
                .putArray("matchFields")
                .addObject()
                .put("key", "metadata.name")
                .put("operator", "In")
                .putArray("values")
                .add(wanted));
        ObjectNode container = spec.putArray("containers")
                .addObject()
                .put("name", "canary")
                .put("image", image)
                .put("terminationMessagePolicy", "FallbackToLogsOnError");
        agentPod.at("/containers/0/imagePullPolicy")
                .asOptional()
                .ifPresent(policy -> container.set("imagePullPolicy", policy));
        container.putArray("command").add("berth-agent").add("inspect").add("--expect=$(GRANTED_GPUS)");
        ArrayNode variables = container.putArray("env");
        variables.addObject().put("name", "NVIDIA_DRIVER_CAPABILITIES").put("value", "utility");
        variables
                .addObject()
                .put("name", "GRANTED_GPUS")
                .withObject("/valueFrom/fieldRef")
                .put("fieldPath", "metadata.annotations['" + PodAnnotation.ASSIGNED_GPUS.key() + "']");
        // It must get its GPU as an ordinary pod does, with no privilege.
        container.set("securityContext", Json.parse("""
                {"runAsNonRoot": true, "runAsUser": 65532, "allowPrivilegeEscalation": false,
                 "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}"""));
        return pod;
    }

    /** Returns the result, or nothing while there is reason to wait. {@code mirror} says why a gated pod waits. */
    static Optional<CheckResult> result(String node, Optional<JsonNode> found, Optional<WorkloadView> mirror) {
        String check = check(node);
        if (found.isEmpty() || Pods.isAskedToLeave(found.get())) {
            return Optional.of(CheckResult.skip(check, "it was preempted or deleted before it could look"));
        }
        JsonNode status = found.get().path("status");
        JsonNode ended = status.at("/containerStatuses/0/state/terminated");
        JsonNode waiting = status.at("/containerStatuses/0/state/waiting");
        if (ended.isObject()) {
            return Optional.of(
                    ended.path("exitCode").asInt() == 0
                            ? CheckResult.ok(
                                    check,
                                    "it saw exactly its GPU, "
                                            + found.get()
                                                    .at("/metadata/annotations")
                                                    .path(PodAnnotation.ASSIGNED_GPUS.key())
                                                    .asText())
                            : CheckResult.fail(
                                    check,
                                    "exit status " + ended.path("exitCode") + ": "
                                            + ended.path("message")
                                                    .asText(ended.path("reason").asText())
                                                    .strip(),
                                    INJECTION
                                            + ". For dra, the runtime must have CDI on. For env and cdi, NVIDIA's toolkit must accept NVIDIA_VISIBLE_DEVICES from unprivileged containers."));
        }
        if (status.path("phase").asText().equals("Failed")) {
            return Optional.of(CheckResult.fail(
                    check,
                    "the node refused it: " + status.path("message").asText(),
                    "Read the kubelet's log on that node."));
        }
        if (FATAL_WAIT_REASONS.contains(waiting.path("reason").asText())) {
            return Optional.of(CheckResult.fail(
                    check,
                    waiting.path("reason").asText() + ": "
                            + waiting.path("message").asText(),
                    waiting.path("reason").asText().contains("Image")
                            ? "Check the image's name and pull secrets, or pass --image."
                            : INJECTION + "."));
        }
        return mirror.filter(each -> each.state() == WorkloadState.Rejected || NO_ROOM.contains(each.reason()))
                .map(each -> CheckResult.skip(check, "it got no GPU, and preempts nobody. " + each.message()));
    }

    static CheckResult timedOut(String node, Duration timeout, Optional<WorkloadView> mirror) {
        return CheckResult.fail(
                check(node),
                "it did not finish within " + Durations.format(timeout) + ". "
                        + mirror.map(WorkloadView::message).orElse("The operator has not seen it."),
                "Read its events with kubectl get events -A --field-selector involvedObject.kind=Pod, or raise --timeout.");
    }

    static String check(String node) {
        return node + " canary";
    }
}
