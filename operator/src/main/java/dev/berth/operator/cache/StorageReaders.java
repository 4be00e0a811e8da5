package dev.berth.operator.cache;

import static java.util.Objects.requireNonNullElse;

import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.placement.filter.StoragePool;
import dev.berth.operator.placement.filter.VolumeShape;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimSpec;
import io.fabric8.kubernetes.api.model.PersistentVolumeSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.VolumeNodeAffinity;
import io.fabric8.kubernetes.api.model.storage.CSIDriver;
import io.fabric8.kubernetes.api.model.storage.CSINode;
import io.fabric8.kubernetes.api.model.storage.CSINodeDriver;
import io.fabric8.kubernetes.api.model.storage.CSIStorageCapacity;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the objects that describe storage into their records. */
final class StorageReaders {
    private static final String OUT_OF_REACH = "a volume cannot be reached";
    private static final List<String> ZONE_LABELS = List.of(
            "topology.kubernetes.io/zone",
            "topology.kubernetes.io/region",
            "failure-domain.beta.kubernetes.io/zone",
            "failure-domain.beta.kubernetes.io/region");

    private StorageReaders() {}

    static StorageCache.Claim claim(PersistentVolumeClaim claim) {
        ObjectMeta meta = claim.getMetadata();
        PersistentVolumeClaimSpec spec = claim.getSpec();
        return new StorageCache.Claim(
                meta.getNamespace() + "/" + meta.getName(),
                meta.getUid(),
                Optional.ofNullable(spec.getVolumeName()),
                spec.getVolumeName() != null && meta.getAnnotations().containsKey("pv.kubernetes.io/bind-completed"),
                classOf(meta, spec.getStorageClassName()),
                shape(
                        spec.getResources() == null
                                ? Map.of()
                                : spec.getResources().getRequests(),
                        spec.getAccessModes(),
                        spec.getVolumeMode(),
                        spec.getVolumeAttributesClassName()),
                spec.getSelector() == null ? Selector.ALL : Selectors.labels(spec.getSelector()),
                Optional.ofNullable(meta.getAnnotations().get("volume.kubernetes.io/selected-node")),
                meta.getDeletionTimestamp() != null);
    }

    static StorageCache.Volume volume(PersistentVolume volume) {
        ObjectMeta meta = volume.getMetadata();
        PersistentVolumeSpec spec = volume.getSpec();
        Optional<NodeRule> affinity = Optional.ofNullable(spec.getNodeAffinity())
                .map(VolumeNodeAffinity::getRequired)
                .map(selector -> Selectors.nodes(OUT_OF_REACH, selector.getNodeSelectorTerms()));
        List<NodeRule> rules = new ArrayList<>(affinity.stream().toList());
        meta.getLabels().forEach((key, zones) -> {
            if (ZONE_LABELS.contains(key)) {
                rules.add(zoneRule(key, List.of(zones.split("__"))));
            }
        });
        Optional<ObjectReference> claim = Optional.ofNullable(spec.getClaimRef());
        boolean available = claim.isEmpty()
                && meta.getDeletionTimestamp() == null
                && volume.getStatus() != null
                && "Available".equals(volume.getStatus().getPhase());
        return new StorageCache.Volume(
                meta.getName(),
                classOf(meta, spec.getStorageClassName()),
                claim.map(each -> each.getNamespace() + "/" + each.getName()),
                claim.map(ObjectReference::getUid),
                Optional.ofNullable(spec.getCsi()).map(csi -> csi.getDriver().intern()),
                List.copyOf(rules),
                available
                        ? Optional.of(new StoragePool.FreeVolume(
                                meta.getName(),
                                shape(
                                        spec.getCapacity(),
                                        spec.getAccessModes(),
                                        spec.getVolumeMode(),
                                        spec.getVolumeAttributesClassName()),
                                Map.copyOf(meta.getLabels()),
                                affinity.orElse(NodeRule.ANY)))
                        : Optional.empty());
    }

    static StorageCache.Provisioner storageClass(StorageClass storageClass) {
        List<NodeRule.Term> terms = storageClass.getAllowedTopologies().stream()
                .map(term -> new NodeRule.Term(
                        new Selector(term.getMatchLabelExpressions().stream()
                                .map(each -> new Selector.Requirement(each.getKey(), "In", each.getValues()))
                                .toList()),
                        Selector.ALL))
                .toList();
        return new StorageCache.Provisioner(
                storageClass.getMetadata().getName(),
                "WaitForFirstConsumer".equals(storageClass.getVolumeBindingMode()),
                Optional.ofNullable(storageClass.getProvisioner())
                        .filter(name -> !name.equals("kubernetes.io/no-provisioner")),
                terms.isEmpty() ? NodeRule.ANY : new NodeRule(OUT_OF_REACH, terms));
    }

    static StorageCache.Driver driver(CSIDriver driver) {
        return new StorageCache.Driver(Boolean.TRUE.equals(driver.getSpec().getStorageCapacity()));
    }

    static StorageCache.ClassCapacity capacity(CSIStorageCapacity capacity) {
        return new StorageCache.ClassCapacity(
                capacity.getStorageClassName(),
                new StoragePool.Capacity(
                        bytes(
                                capacity.getMaximumVolumeSize() != null
                                        ? capacity.getMaximumVolumeSize()
                                        : capacity.getCapacity()),
                        NodeRule.of(OUT_OF_REACH, Selectors.labels(capacity.getNodeTopology()))));
    }

    static StorageCache.AttachLimits attachLimits(CSINode node) {
        return new StorageCache.AttachLimits(
                node.getMetadata().getName(),
                requireNonNullElse(node.getSpec().getDrivers(), List.<CSINodeDriver>of()).stream()
                        .filter(driver -> driver.getAllocatable() != null
                                && driver.getAllocatable().getCount() != null)
                        .collect(Collectors.toUnmodifiableMap(
                                CSINodeDriver::getName,
                                driver -> driver.getAllocatable().getCount())));
    }

    /** Kubernetes still reads the annotation that came before the field, and prefers it. */
    private static String classOf(ObjectMeta meta, @Nullable String field) {
        return meta.getAnnotations()
                .getOrDefault("volume.beta.kubernetes.io/storage-class", requireNonNullElse(field, ""))
                .intern();
    }

    private static VolumeShape shape(
            Map<String, Quantity> size, List<String> accessModes, @Nullable String mode, @Nullable String attributes) {
        return new VolumeShape(
                bytes(size.get("storage")),
                accessModes.stream().map(String::intern).collect(Collectors.toUnmodifiableSet()),
                requireNonNullElse(mode, "Filesystem").intern(),
                requireNonNullElse(attributes, ""));
    }

    private static long bytes(@Nullable Quantity size) {
        return size == null
                ? 0
                : size.getNumericalAmount()
                        .min(BigDecimal.valueOf(Long.MAX_VALUE))
                        .longValue();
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
