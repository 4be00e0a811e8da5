package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuWorkload;
import dev.berth.request.RequestKey;
import io.fabric8.kubernetes.api.model.apps.ReplicaSet;
import io.fabric8.kubernetes.api.model.batch.v1.Job;

/** The objects that a user would write for a submission. */
final class Manifests {
    private Manifests() {}

    static ObjectNode of(Submission it) {
        ObjectNode json = it.kind.named(it.namespace, it.name);
        switch (it.kind) {
            case GpuWorkload -> {
                ObjectNode spec = json.putObject("spec");
                spec.put("vram", it.vramMiB + "Mi").put("gpus", it.gpus).put("priority", it.priority);
                spec.put("preemptible", it.preemptible).put("suspend", false).set("template", template(it));
                if (it.freezes) {
                    spec.put("onPreempt", "Freeze");
                }
                if (it.onSignal != Submission.OnSignal.NamesNone) {
                    spec.putObject("checkpoint").put("signal", "SIGUSR1").put("grace", it.graceSeconds + "s");
                }
            }
            case Job -> json.set("spec", jobSpec(it));
            case ReplicaSet ->
                json.putObject("spec").put("replicas", it.replicas).set("template", annotatedTemplate(it));
            default -> Patches.merge(json, annotatedTemplate(it));
        }
        return json;
    }

    static ObjectNode budget(Submission it) {
        ObjectNode json = Kind.PodDisruptionBudget.named(it.namespace, it.name);
        json.putObject("spec")
                .put("minAvailable", 1)
                .withObject("/selector/matchLabels")
                .put(Submission.LABEL, it.name);
        return json;
    }

    private static ObjectNode jobSpec(Submission it) {
        ObjectNode spec = JsonNodeFactory.instance.objectNode();
        spec.put("completions", it.works.size()).put("parallelism", it.works.size());
        spec.put("completionMode", it.works.size() > 1 ? "Indexed" : "NonIndexed");
        spec.put("backoffLimit", it.backoffLimit).put("suspend", false).set("template", annotatedTemplate(it));
        if (it.hasFailurePolicy) {
            ObjectNode rule =
                    spec.withArray("/podFailurePolicy/rules").addObject().put("action", "FailJob");
            rule.putObject("onExitCodes")
                    .put("operator", "NotIn")
                    .putArray("values")
                    .add(0);
        }
        return spec;
    }

    private static ObjectNode annotatedTemplate(Submission it) {
        ObjectNode template = template(it);
        ObjectNode annotations = template.withObject("/metadata/annotations")
                .put(RequestKey.VRAM.annotation(), it.vramMiB + "Mi")
                .put(RequestKey.GPUS.annotation(), Integer.toString(it.gpus))
                .put(RequestKey.PRIORITY.annotation(), Integer.toString(it.priority))
                .put(RequestKey.PREEMPTIBLE.annotation(), Boolean.toString(it.preemptible));
        if (it.freezes) {
            annotations.put(RequestKey.ON_PREEMPT.annotation(), "Freeze");
        }
        if (it.isGang) {
            annotations.put("berth.dev/gang-size", Integer.toString(it.works.size()));
        }
        if (it.onSignal != Submission.OnSignal.NamesNone) {
            annotations
                    .put(RequestKey.CHECKPOINT_SIGNAL.annotation(), "SIGUSR1")
                    .put(RequestKey.CHECKPOINT_GRACE.annotation(), it.graceSeconds + "s");
        }
        return template;
    }

    private static ObjectNode template(Submission it) {
        ObjectNode template = JsonNodeFactory.instance.objectNode();
        template.withObject("/metadata/labels").put(Submission.LABEL, it.name);
        ObjectNode spec = template.putObject("spec").put("terminationGracePeriodSeconds", 10);
        spec.put("restartPolicy", it.kind == Kind.ReplicaSet ? "Always" : it.restartsOnFailure ? "OnFailure" : "Never");
        spec.putArray("containers").addObject().put("name", "main").put("image", "example.invalid/train");
        return template;
    }
}
