package dev.berth.cli.model;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.request.RequestKey;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Picks the workload that a pod's name stands for. A StatefulSet's next pod reuses the name, and the mirror of the
 * earlier pod may hold that name for a moment longer, so only the pod's UID tells them apart.
 *
 * @param pod the pod that has the name now; empty if there is none, or if the user may not read it
 */
public record WorkloadLookup(String name, Optional<JsonNode> pod, List<WorkloadView> candidates) {
    /** Prefers the present pod's workload, then one that has not finished, then the newest. */
    public Optional<WorkloadView> best() {
        return ofPresentPod()
                .or(() -> candidates.stream()
                        .filter(each -> name.equals(each.status().podName())
                                || (each.mirror() && each.name().equals(name)))
                        .min(Comparator.comparing(
                                        (WorkloadView each) -> each.state().finished())
                                .thenComparing(each -> !each.name().equals(name))
                                .thenComparing(WorkloadView::queuedAt, Comparator.reverseOrder())));
    }

    public Optional<WorkloadView> ofPresentPod() {
        return pod.map(found -> found.at("/metadata/uid").asText())
                .flatMap(uid -> candidates.stream()
                        .filter(each -> each.podUid().equals(Optional.of(uid)))
                        .min(Comparator.comparing(each -> !each.name().equals(name))));
    }

    /** Whether a living pod of Berth's has no workload yet, in which case {@link #best} would describe an earlier pod. */
    public boolean awaitsMirror() {
        return ofPresentPod().isEmpty()
                && pod.filter(Pods::isLiving)
                        .map(found -> found.at("/metadata/annotations"))
                        .filter(annotations -> annotations.has(RequestKey.VRAM.annotation())
                                || annotations.has(RequestKey.GPUS.annotation()))
                        .isPresent();
    }
}
