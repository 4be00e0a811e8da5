package dev.berth.operator.cache;

import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.PodAffinityTerm;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.WeightedPodAffinityTerm;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Describes a pod as labels that are named after the scopes of a ResourceQuota, so that a selector can match them. */
final class QuotaScopes {
    private QuotaScopes() {}

    static Map<String, String> of(PodSpec spec, PodStatus status) {
        Map<String, String> scopes = new HashMap<>();
        scopes.put(spec.getActiveDeadlineSeconds() == null ? "NotTerminating" : "Terminating", "");
        scopes.put("BestEffort".equals(status.getQosClass()) ? "BestEffort" : "NotBestEffort", "");
        if (spec.getPriorityClassName() != null) {
            scopes.put("PriorityClass", spec.getPriorityClassName().intern());
        }
        if (Stream.ofNullable(spec.getAffinity())
                .flatMap(QuotaScopes::terms)
                .anyMatch(term -> !term.getNamespaces().isEmpty() || term.getNamespaceSelector() != null)) {
            scopes.put("CrossNamespacePodAffinity", "");
        }
        return Map.copyOf(scopes);
    }

    private static Stream<PodAffinityTerm> terms(Affinity affinity) {
        return Stream.concat(
                Stream.ofNullable(affinity.getPodAffinity())
                        .flatMap(each -> terms(
                                each.getRequiredDuringSchedulingIgnoredDuringExecution(),
                                each.getPreferredDuringSchedulingIgnoredDuringExecution())),
                Stream.ofNullable(affinity.getPodAntiAffinity())
                        .flatMap(each -> terms(
                                each.getRequiredDuringSchedulingIgnoredDuringExecution(),
                                each.getPreferredDuringSchedulingIgnoredDuringExecution())));
    }

    private static Stream<PodAffinityTerm> terms(
            List<PodAffinityTerm> required, List<WeightedPodAffinityTerm> preferred) {
        return Stream.concat(required.stream(), preferred.stream().map(WeightedPodAffinityTerm::getPodAffinityTerm));
    }
}
