package dev.berth.operator.placement.filter;

import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** A pod affinity or anti-affinity term. The pod's own namespace is already filled in where it is implied. */
public record PodTerm(Selector pods, Set<String> namespaces, Selector namespaceLabels, String topologyKey) {
    boolean matches(PodInfo pod, Function<String, Map<String, String>> labelsOfNamespace) {
        return pods.matches(pod.labels())
                && (namespaces.contains(pod.namespace())
                        || namespaceLabels.matches(labelsOfNamespace.apply(pod.namespace())));
    }
}
