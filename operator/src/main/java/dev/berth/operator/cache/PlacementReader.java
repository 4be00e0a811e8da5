package dev.berth.operator.cache;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.berth.operator.placement.filter.Constraints;
import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.PodInfo;
import dev.berth.operator.placement.filter.PodTerm;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.placement.filter.Toleration;
import dev.berth.operator.placement.filter.WeightedTerm;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodAffinity;
import io.fabric8.kubernetes.api.model.PodAffinityTerm;
import io.fabric8.kubernetes.api.model.PodAntiAffinity;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.TopologySpreadConstraint;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads from a pod what decides its place. */
final class PlacementReader {
    /** What a required affinity term weighs for the later pods that it matches, in kube-scheduler's default profile. */
    private static final int REQUIRED_AFFINITY_WEIGHT = 1;

    private final ObjectMeta meta;
    private final PodSpec spec;
    private final PodStatus status;
    private final Optional<Affinity> affinity;

    PlacementReader(Pod pod) {
        meta = pod.getMetadata();
        spec = pod.getSpec();
        status = requireNonNullElseGet(pod.getStatus(), PodStatus::new);
        affinity = Optional.ofNullable(spec.getAffinity());
    }

    PodInfo info() {
        List<WeightedTerm<PodTerm>> influences = new ArrayList<>(preferredPods());
        requiredPods().forEach(term -> influences.add(new WeightedTerm<>(REQUIRED_AFFINITY_WEIGHT, term)));
        return new PodInfo(
                meta.getNamespace().intern(),
                Map.copyOf(meta.getLabels()),
                PodResources.of(spec, status),
                hostPorts(),
                terms(affinity.map(Affinity::getPodAntiAffinity)
                        .map(PodAntiAffinity::getRequiredDuringSchedulingIgnoredDuringExecution)),
                List.copyOf(influences),
                claims(),
                new PodInfo.Importance(
                        requireNonNullElse(spec.getPriority(), 0),
                        status.getStartTime() == null
                                ? PodInfo.Importance.NOT_STARTED
                                : Instant.parse(status.getStartTime()).getEpochSecond()));
    }

    Constraints constraints() {
        List<NodeRule> rules = new ArrayList<>();
        rules.add(NodeRule.of("nodeSelector does not match", Selector.of(spec.getNodeSelector())));
        requiredNodes()
                .ifPresent(selector ->
                        rules.add(Selectors.nodes("node affinity does not match", selector.getNodeSelectorTerms())));
        return new Constraints(
                rules,
                spec.getTolerations().stream()
                        .map(each -> new Toleration(
                                requireNonNullElse(each.getKey(), ""),
                                requireNonNullElse(each.getOperator(), "Equal"),
                                requireNonNullElse(each.getValue(), ""),
                                requireNonNullElse(each.getEffect(), "")))
                        .toList(),
                requiredPods(),
                spreads("DoNotSchedule"),
                new Constraints.Preferences(preferredNodes(), preferredPods(), spreads("ScheduleAnyway")));
    }

    Optional<NodeSelector> requiredNodes() {
        return affinity.map(Affinity::getNodeAffinity)
                .map(NodeAffinity::getRequiredDuringSchedulingIgnoredDuringExecution);
    }

    private List<WeightedTerm<NodeRule>> preferredNodes() {
        return affinity.map(Affinity::getNodeAffinity).stream()
                .flatMap(nodes -> nodes.getPreferredDuringSchedulingIgnoredDuringExecution().stream())
                .map(each -> new WeightedTerm<>(each.getWeight(), Selectors.nodes("", List.of(each.getPreference()))))
                .toList();
    }

    private List<PodTerm> requiredPods() {
        return terms(affinity.map(Affinity::getPodAffinity)
                .map(PodAffinity::getRequiredDuringSchedulingIgnoredDuringExecution));
    }

    private List<WeightedTerm<PodTerm>> preferredPods() {
        List<WeightedTerm<PodTerm>> terms = new ArrayList<>();
        affinity.map(Affinity::getPodAffinity)
                .map(PodAffinity::getPreferredDuringSchedulingIgnoredDuringExecution)
                .orElse(List.of())
                .forEach(each -> terms.add(new WeightedTerm<>(each.getWeight(), term(each.getPodAffinityTerm()))));
        affinity.map(Affinity::getPodAntiAffinity)
                .map(PodAntiAffinity::getPreferredDuringSchedulingIgnoredDuringExecution)
                .orElse(List.of())
                .forEach(each -> terms.add(new WeightedTerm<>(-each.getWeight(), term(each.getPodAffinityTerm()))));
        return List.copyOf(terms);
    }

    private List<Constraints.Spread> spreads(String whenUnsatisfiable) {
        return spec.getTopologySpreadConstraints().stream()
                .filter(each -> whenUnsatisfiable.equals(each.getWhenUnsatisfiable()))
                .map(this::spread)
                .toList();
    }

    private Constraints.Spread spread(TopologySpreadConstraint constraint) {
        Map<String, String> own = new HashMap<>(meta.getLabels());
        own.keySet().retainAll(constraint.getMatchLabelKeys());
        return new Constraints.Spread(
                Selectors.labels(constraint.getLabelSelector()).and(Selector.of(own)),
                constraint.getTopologyKey(),
                constraint.getMaxSkew(),
                Optional.ofNullable(constraint.getMinDomains())
                        .or(() -> MinDomains.read(meta.getAnnotations(), constraint.getTopologyKey()))
                        .orElse(1),
                !"Ignore".equals(constraint.getNodeAffinityPolicy()),
                "Honor".equals(constraint.getNodeTaintsPolicy()));
    }

    private List<PodTerm> terms(Optional<List<PodAffinityTerm>> terms) {
        return terms.map(all -> all.stream().map(this::term).toList()).orElse(List.of());
    }

    private PodTerm term(PodAffinityTerm term) {
        return new PodTerm(
                Selectors.labels(term.getLabelSelector()),
                term.getNamespaces().isEmpty() && term.getNamespaceSelector() == null
                        ? Set.of(meta.getNamespace())
                        : Set.copyOf(term.getNamespaces()),
                Selectors.labels(term.getNamespaceSelector()),
                term.getTopologyKey());
    }

    private List<PodInfo.HostPort> hostPorts() {
        return Stream.concat(
                        spec.getContainers().stream(),
                        spec.getInitContainers().stream().filter(PodResources::isSidecar))
                .flatMap(container -> container.getPorts().stream())
                .filter(port -> port.getHostPort() != null && port.getHostPort() > 0)
                .map(port -> new PodInfo.HostPort(
                        requireNonNullElse(port.getHostIP(), PodInfo.HostPort.ANY_IP),
                        requireNonNullElse(port.getProtocol(), "TCP"),
                        port.getHostPort()))
                .toList();
    }

    private List<String> claims() {
        Set<String> claims = new LinkedHashSet<>();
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
