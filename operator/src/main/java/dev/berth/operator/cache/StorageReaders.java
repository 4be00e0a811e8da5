package dev.berth.operator.cache;

import static java.util.Objects.requireNonNullElse;

import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.Selector;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimSpec;
import io.fabric8.kubernetes.api.model.VolumeNodeAffinity;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads from where a volume can be reached. */
final class StorageReaders {
    private static final String OUT_OF_REACH = "a volume cannot be reached";
    private static final List<String> ZONE_LABELS = List.of(
            "topology.kubernetes.io/zone",
            "topology.kubernetes.io/region",
            "failure-domain.beta.kubernetes.io/zone",
            "failure-domain.beta.kubernetes.io/region");

    private StorageReaders() {}

    static Storage.Claim claim(PersistentVolumeClaim claim) {
        PersistentVolumeClaimSpec spec = claim.getSpec();
        boolean bound = claim.getMetadata().getAnnotations().containsKey("pv.kubernetes.io/bind-completed");
        return new Storage.Claim(
                claim.getMetadata().getNamespace() + "/" + claim.getMetadata().getName(),
                Optional.ofNullable(spec.getVolumeName()).filter(_ -> bound),
                requireNonNullElse(spec.getStorageClassName(), ""),
                Optional.ofNullable(claim.getMetadata().getAnnotations().get("volume.kubernetes.io/selected-node")),
                spec.getAccessModes().contains("ReadWriteOncePod"),
                claim.getMetadata().getDeletionTimestamp() != null);
    }

    static Storage.Volume volume(PersistentVolume volume) {
        List<NodeRule> rules = new ArrayList<>();
        Optional.ofNullable(volume.getSpec().getNodeAffinity())
                .map(VolumeNodeAffinity::getRequired)
                .ifPresent(selector -> rules.add(Selectors.nodes(OUT_OF_REACH, selector)));
        volume.getMetadata().getLabels().forEach((key, zones) -> {
            if (ZONE_LABELS.contains(key)) {
                rules.add(zoneRule(key, List.of(zones.split("__"))));
            }
        });
        return new Storage.Volume(
                Optional.ofNullable(volume.getSpec().getClaimRef())
                        .map(claim -> claim.getNamespace() + "/" + claim.getName()),
                rules);
    }

    static Storage.Provisioner storageClass(StorageClass storageClass) {
        List<NodeRule.Term> terms = storageClass.getAllowedTopologies().stream()
                .map(term -> new NodeRule.Term(
                        new Selector(term.getMatchLabelExpressions().stream()
                                .map(each -> new Selector.Requirement(each.getKey(), "In", each.getValues()))
                                .toList()),
                        Selector.ALL))
                .toList();
        return new Storage.Provisioner(
                "WaitForFirstConsumer".equals(storageClass.getVolumeBindingMode()),
                terms.isEmpty() ? List.of() : List.of(new NodeRule(OUT_OF_REACH, terms)));
    }

    /** The scheduler takes the label's newer name too, and lets a node with no zone labels reach every zone. */
    private static NodeRule zoneRule(String key, List<String> zones) {
        Stream<List<Selector.Requirement>> named = Stream.of(key, key.replace("failure-domain.beta", "topology"))
                .distinct()
                .map(label -> List.of(new Selector.Requirement(label, "In", zones)));
        List<Selector.Requirement> zoneless = ZONE_LABELS.stream()
                .map(label -> new Selector.Requirement(label, "DoesNotExist", List.of()))
                .toList();
        return new NodeRule(
                OUT_OF_REACH,
                Stream.concat(named, Stream.of(zoneless))
                        .map(requirements -> new NodeRule.Term(new Selector(requirements), Selector.ALL))
                        .toList());
    }
}
