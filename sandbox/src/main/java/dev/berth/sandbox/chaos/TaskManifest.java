package dev.berth.sandbox.chaos;

import static java.util.Objects.requireNonNull;

import dev.berth.api.GpuWorkload;
import dev.berth.sandbox.home.JsonFiles;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Writes a task as a user would. Pods are local processes, so their files need no volume. */
record TaskManifest(Task task, EvidenceFolder papers) {
    static final String TASK_LABEL = "chaos-task";
    private static final String GRACE = "3s";

    static String taskOf(Pod pod) {
        return requireNonNull(pod.getMetadata().getLabels().get(TASK_LABEL));
    }

    String json() {
        Map<String, Object> name = Map.of("namespace", task.namespace(), "name", task.name());
        return JsonFiles.format(
                switch (task.kind()) {
                    case GpuWorkload -> object("berth.dev/v1", name, workloadSpec());
                    case Job -> object("batch/v1", name, jobSpec());
                    case Pod ->
                        object(
                                "v1",
                                Map.of(
                                        "namespace",
                                        task.namespace(),
                                        "name",
                                        task.name(),
                                        "labels",
                                        labels(),
                                        "annotations",
                                        annotations()),
                                podSpec());
                });
    }

    private Map<String, Object> object(String apiVersion, Map<String, Object> metadata, Map<String, Object> spec) {
        return Map.of("apiVersion", apiVersion, "kind", task.kind().name(), "metadata", metadata, "spec", spec);
    }

    private Map<String, Object> jobSpec() {
        Map<String, Object> spec = new HashMap<>(Map.of("backoffLimit", 1000, "template", template(annotations())));
        if (task.podFailurePolicy()) {
            Map<String, Object> ignoreDisruptions =
                    Map.of("action", "Ignore", "onPodConditions", List.of(Map.of("type", "DisruptionTarget")));
            spec.put("podFailurePolicy", Map.of("rules", List.of(ignoreDisruptions)));
        }
        return spec;
    }

    private Map<String, Object> workloadSpec() {
        Map<String, Object> spec =
                new HashMap<>(Map.of("priority", task.priority(), "gpus", task.gpus(), "template", template(Map.of())));
        task.vramMiB().ifPresent(mib -> spec.put("vram", mib + "Mi"));
        if (task.manner().namesSignal) {
            spec.put("checkpoint", Map.of("signal", "SIGUSR1", "grace", GRACE));
        }
        if (task.manner() == Task.Manner.FREEZES) {
            spec.put("onPreempt", "Freeze");
        }
        return spec;
    }

    private Map<String, String> annotations() {
        Map<String, String> annotations = new HashMap<>(Map.of(
                "berth.dev/priority", String.valueOf(task.priority()), "berth.dev/gpus", String.valueOf(task.gpus())));
        task.vramMiB().ifPresent(mib -> annotations.put("berth.dev/vram", mib + "Mi"));
        if (task.manner().namesSignal) {
            annotations.putAll(Map.of("berth.dev/checkpoint-signal", "SIGUSR1", "berth.dev/checkpoint-grace", GRACE));
        }
        if (task.manner() == Task.Manner.FREEZES) {
            annotations.put("berth.dev/on-preempt", "Freeze");
        }
        task.gang()
                .ifPresent(gang -> annotations.putAll(
                        Map.of("berth.dev/gang", gang, "berth.dev/gang-size", String.valueOf(Task.GANG_SIZE))));
        return annotations;
    }

    private Map<String, String> labels() {
        return Map.of(TASK_LABEL, task.name());
    }

    private Map<String, Object> template(Map<String, String> annotations) {
        return Map.of("metadata", Map.of("labels", labels(), "annotations", annotations), "spec", podSpec());
    }

    private Map<String, Object> podSpec() {
        return Map.of(
                "restartPolicy",
                "Never",
                "terminationGracePeriodSeconds",
                2,
                "containers",
                List.of(Map.of("name", "main", "image", "example.invalid/chaos", "command", command())));
    }

    private List<String> command() {
        List<String> command = new ArrayList<>(List.of(
                "berth-sim",
                "--vram=" + task.holdsMiB() + "Mi",
                "--steps=" + task.steps(),
                "--step-ms=" + Task.STEP_MS,
                "--record=" + papers.record(task.name())));
        if (task.manner().catchesSignal) {
            command.addAll(List.of("--state=" + papers.state(task.name()), "--checkpoint-ms=500"));
        }
        if (task.manner() == Task.Manner.SAVES_AND_EXITS) {
            command.add("--exit-on-checkpoint");
        }
        if (task.ignoresTerm()) {
            command.add("--ignore-term");
        }
        return command;
    }
}
