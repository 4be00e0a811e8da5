package dev.berth.operator.cache;

import static java.util.Objects.requireNonNullElse;

import dev.berth.operator.placement.filter.Constraints;
import dev.berth.operator.placement.filter.Footprint;
import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.PodTerm;
import dev.berth.operator.placement.filter.Selector;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodAffinity;
import io.fabric8.kubernetes.api.model.PodAffinityTerm;
import io.fabric8.kubernetes.api.model.PodAntiAffinity;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.TopologySpreadConstraint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads from a pod what decides its place. */
final class PlacementReader {
    private final ObjectMeta meta;
    private final PodSpec spec;
    private final Optional<Affinity> affinity;

    PlacementReader(Pod pod) {
        meta = pod.getMetadata();
        spec = pod.getSpec();
        affinity = Optional.ofNullable(spec.getAffinity());
    }

    Footprint footprint() {
        return new Footprint(
                meta.getNamespace().intern(),
                Map.copyOf(meta.getLabels()),
                PodResources.of(spec),
                hostPorts(),
                terms(affinity.map(Affinity::getPodAntiAffinity)
                        .map(PodAntiAffinity::getRequiredDuringSchedulingIgnoredDuringExecution)),
                claims());
    }

    Constraints constraints() {
        List<NodeRule> rules = new ArrayList<>();
        rules.add(NodeRule.of("nodeSelector does not match", Selector.of(spec.getNodeSelector())));
        requiredNodes().ifPresent(selector -> rules.add(Selectors.nodes("node affinity does not match", selector)));
        return new Constraints(
                rules,
                spec.getTolerations().stream()
                        .map(each -> new Constraints.Toleration(
                                requireNonNullElse(each.getKey(), ""),
                                "Exists".equals(each.getOperator()),
                                requireNonNullElse(each.getValue(), ""),
                                requireNonNullElse(each.getEffect(), "")))
                        .toList(),
                terms(affinity.map(Affinity::getPodAffinity)
                        .map(PodAffinity::getRequiredDuringSchedulingIgnoredDuringExecution)),
                spec.getTopologySpreadConstraints().stream()
                        .filter(each -> "DoNotSchedule".equals(each.getWhenUnsatisfiable()))
                        .map(this::spread)
                        .toList());
    }

    Optional<NodeSelector> requiredNodes() {
        return affinity.map(Affinity::getNodeAffinity)
                .map(NodeAffinity::getRequiredDuringSchedulingIgnoredDuringExecution);
    }

    private Constraints.Spread spread(TopologySpreadConstraint constraint) {
        Map<String, String> own = new HashMap<>(meta.getLabels());
        own.keySet().retainAll(constraint.getMatchLabelKeys());
        return new Constraints.Spread(
                Selectors.labels(constraint.getLabelSelector()).and(Selector.of(own)),
                constraint.getTopologyKey(),
                constraint.getMaxSkew(),
                requireNonNullElse(constraint.getMinDomains(), 1),
                !"Ignore".equals(constraint.getNodeAffinityPolicy()),
                "Honor".equals(constraint.getNodeTaintsPolicy()));
    }

    private List<PodTerm> terms(Optional<List<PodAffinityTerm>> terms) {
        return terms.orElse(List.of()).stream()
                .map(term -> new PodTerm(
                        Selectors.labels(term.getLabelSelector()),
                        term.getNamespaces().isEmpty() && term.getNamespaceSelector() == null
                                ? Set.of(meta.getNamespace())
                                : Set.copyOf(term.getNamespaces()),
                        Selectors.labels(term.getNamespaceSelector()),
                        term.getTopologyKey()))
                .toList();
    }

    private List<Footprint.HostPort> hostPorts() {
        return Stream.concat(
                        spec.getContainers().stream(),
                        spec.getInitContainers().stream().filter(PodResources::isSidecar))
                .flatMap(container -> container.getPorts().stream())
                .filter(port -> port.getHostPort() != null && port.getHostPort() > 0)
                .map(port -> new Footprint.HostPort(
                        requireNonNullElse(port.getHostIP(), Footprint.HostPort.ANY_IP),
                        requireNonNullElse(port.getProtocol(), "TCP"),
                        port.getHostPort()))
                .toList();
    }

    private List<String> claims() {
        List<String> claims = new ArrayList<>();
        spec.getVolumes().forEach(volume -> {
            if (volume.getPersistentVolumeClaim() != null) {
                claims.add(volume.getPersistentVolumeClaim().getClaimName());
            } else if (volume.getEphemeral() != null) {
                claims.add(meta.getName() + "-" + volume.getName());
            }
        });
        return List.copyOf(claims);
    }
}
