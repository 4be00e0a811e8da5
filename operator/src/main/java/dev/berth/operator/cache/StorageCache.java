package dev.berth.operator.cache;

import dev.berth.operator.placement.filter.Constraints;
import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.PodInfo;
import dev.berth.operator.placement.filter.PodNeeds;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.placement.filter.StoragePool;
import dev.berth.operator.placement.filter.VolumeNeeds;
import dev.berth.operator.placement.filter.VolumeShape;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.storage.CSIDriver;
import io.fabric8.kubernetes.api.model.storage.CSINode;
import io.fabric8.kubernetes.api.model.storage.CSIStorageCapacity;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The claims, volumes, storage classes and CSI objects, which decide where a pod can run. */
public final class StorageCache implements VolumeNeeds.Catalog {
    /**
     * A claim. Its key is its namespace and its name, with a slash between them.
     *
     * @param volume the volume that it names, whether or not it is {@code bound} to it yet
     */
    public record Claim(
            String key,
            String uid,
            Optional<String> volume,
            boolean bound,
            String storageClass,
            VolumeShape shape,
            Selector labels,
            Optional<String> selectedNode,
            boolean deleting) {}

    /**
     * A PersistentVolume.
     *
     * @param claim the key of the claim that it is bound to, or kept for
     * @param claimUid empty if any claim with that key may have it
     * @param free present if any claim may have it
     */
    public record Volume(
            String name,
            String storageClass,
            Optional<String> claim,
            Optional<String> claimUid,
            Optional<String> driver,
            List<NodeRule> reach,
            Optional<StoragePool.FreeVolume> free) {}

    /** A StorageClass. It has no driver if it makes no volumes. */
    public record Provisioner(String storageClass, boolean waitsForConsumer, Optional<String> driver, NodeRule reach) {}

    /** A CSIDriver. */
    public record Driver(boolean reportsCapacity) {}

    /** A CSIStorageCapacity. */
    public record ClassCapacity(String storageClass, StoragePool.Capacity capacity) {}

    /** A CSINode: how many volumes of each driver its node can attach. */
    public record AttachLimits(String node, Map<String, Integer> byDriver) {}

    private final ObjectCache<PersistentVolumeClaim, Claim> claims =
            new ObjectCache<>(PersistentVolumeClaim.class, StorageReaders::claim);
    private final ObjectCache<PersistentVolume, Volume> volumes =
            new ObjectCache<>(PersistentVolume.class, StorageReaders::volume);
    private final ObjectCache<StorageClass, Provisioner> classes =
            new ObjectCache<>(StorageClass.class, StorageReaders::storageClass);
    private final ObjectCache<CSIDriver, Driver> drivers = new ObjectCache<>(CSIDriver.class, StorageReaders::driver);
    private final ObjectCache<CSIStorageCapacity, ClassCapacity> capacities =
            new ObjectCache<>(CSIStorageCapacity.class, StorageReaders::capacity);
    private final ObjectCache<CSINode, AttachLimits> attachLimits =
            new ObjectCache<>(CSINode.class, StorageReaders::attachLimits);
    private final KeyIndex unboundByClass = new KeyIndex();
    private final KeyIndex volumesByClaim = new KeyIndex();
    private final Map<String, StoragePool> pools = new HashMap<>();
    private final List<Consumer<String>> listeners = new CopyOnWriteArrayList<>();

    public StorageCache() {
        claims.listen(this::onClaim);
        volumes.listen(this::onVolume);
        classes.listen((before, after) ->
                both(before, after).map(Provisioner::storageClass).forEach(this::onClass));
        capacities.listen((before, after) ->
                both(before, after).map(ClassCapacity::storageClass).forEach(this::onClass));
        drivers.listen((_, _) -> classes.records().forEach(each -> onClass(each.storageClass)));
    }

    public ObjectCache<PersistentVolumeClaim, Claim> claims() {
        return claims;
    }

    public ObjectCache<PersistentVolume, Volume> volumes() {
        return volumes;
    }

    public ObjectCache<StorageClass, Provisioner> classes() {
        return classes;
    }

    public ObjectCache<CSIDriver, Driver> drivers() {
        return drivers;
    }

    public ObjectCache<CSIStorageCapacity, ClassCapacity> capacities() {
        return capacities;
    }

    public ObjectCache<CSINode, AttachLimits> attachLimits() {
        return attachLimits;
    }

    /** The listener gets the key of each claim that may now suit other nodes. The result ends the listening. */
    public Runnable listen(Consumer<String> listener) {
        listeners.add(listener);
        return () -> listeners.remove(listener);
    }

    /** A claim that keeps the pod from being scheduled anywhere, and what is wrong with it. */
    public Optional<String> obstacle(PodInfo pod) {
        for (String name : pod.claims()) {
            Claim claim = claims.named(pod.namespace() + "/" + name).orElse(null);
            if (claim == null || claim.deleting) {
                return Optional.of("PersistentVolumeClaim " + name + " does not exist");
            }
            if (claim.bound ? volumeOf(claim).isEmpty() : !waitsForConsumer(claim)) {
                return Optional.of("PersistentVolumeClaim " + name + " is not bound");
            }
        }
        return Optional.empty();
    }

    public PodNeeds needs(PodInfo pod, Constraints constraints) {
        return new PodNeeds(pod, constraints, needsOf(pod));
    }

    @Override
    public VolumeNeeds needsOf(PodInfo pod) {
        if (pod.claims().isEmpty()) {
            return VolumeNeeds.NONE;
        }
        List<NodeRule> rules = new ArrayList<>();
        List<String> sole = new ArrayList<>();
        List<VolumeNeeds.UnboundClaim> unbound = new ArrayList<>();
        Map<String, String> driversByClaim = new HashMap<>();
        for (String name : pod.claims()) {
            Claim claim = claims.named(pod.namespace() + "/" + name).orElse(null);
            if (claim == null) {
                continue;
            }
            Optional<Volume> volume = volumeOf(claim);
            if (volume.isPresent()) {
                rules.addAll(volume.get().reach);
            } else if (claim.selectedNode.isPresent()) {
                rules.add(NodeRule.onlyNode("volume is being made for another node", claim.selectedNode.get()));
            } else if (waitsForConsumer(claim)) {
                StoragePool pool = pools.computeIfAbsent(claim.storageClass, this::poolOf);
                unbound.add(new VolumeNeeds.UnboundClaim(claim.key, pool, claim.shape, claim.labels));
            }
            volume.map(Volume::driver)
                    .orElseGet(() -> classes.named(claim.storageClass).flatMap(Provisioner::driver))
                    .ifPresent(driver -> driversByClaim.put(claim.key, driver));
            if (claim.shape.accessModes().contains("ReadWriteOncePod")) {
                sole.add(name);
            }
        }
        unbound.sort(Comparator.comparingLong(claim -> claim.shape().bytes()));
        return new VolumeNeeds(
                List.copyOf(rules),
                List.copyOf(sole),
                List.copyOf(unbound),
                Map.copyOf(driversByClaim),
                Optional.of(this));
    }

    @Override
    public int attachLimit(String node, String driver) {
        return attachLimits
                .named(node)
                .map(limits -> limits.byDriver.get(driver))
                .orElse(Integer.MAX_VALUE);
    }

    /** The volume that the claim names, or else one that is kept for it and is about to be bound to it. */
    private Optional<Volume> volumeOf(Claim claim) {
        if (claim.volume.isPresent()) {
            return volumes.named(claim.volume.get());
        }
        return volumesByClaim.get(claim.key).stream()
                .flatMap(name -> volumes.named(name).stream())
                .filter(volume -> volume.claimUid.map(claim.uid::equals).orElse(true))
                .findFirst();
    }

    private boolean waitsForConsumer(Claim claim) {
        return claim.volume.isEmpty()
                && classes.named(claim.storageClass)
                        .filter(Provisioner::waitsForConsumer)
                        .isPresent();
    }

    private StoragePool poolOf(String storageClass) {
        Provisioner provisioner = classes.named(storageClass).orElseThrow();
        boolean limited = provisioner
                .driver
                .flatMap(drivers::named)
                .filter(Driver::reportsCapacity)
                .isPresent();
        return new StoragePool(
                volumes.records().stream()
                        .filter(volume -> volume.storageClass.equals(storageClass))
                        .flatMap(volume -> volume.free.stream())
                        .toList(),
                provisioner.driver.isPresent() ? provisioner.reach : NodeRule.NONE,
                limited
                        ? capacities.records().stream()
                                .filter(each -> each.storageClass.equals(storageClass))
                                .map(ClassCapacity::capacity)
                                .toList()
                        : List.of(StoragePool.Capacity.UNLIMITED));
    }

    private void onClaim(Optional<Claim> before, Optional<Claim> after) {
        String key = after.or(() -> before).orElseThrow().key;
        unboundByClass.move(
                key,
                before.filter(claim -> !claim.bound).map(Claim::storageClass),
                after.filter(claim -> !claim.bound).map(Claim::storageClass));
        notifyListeners(key);
    }

    private void onVolume(Optional<Volume> before, Optional<Volume> after) {
        String name = after.or(() -> before).orElseThrow().name;
        volumesByClaim.move(name, before.flatMap(Volume::claim), after.flatMap(Volume::claim));
        both(before, after).forEach(volume -> {
            volume.claim.ifPresent(this::notifyListeners);
            volume.free.ifPresent(_ -> onClass(volume.storageClass));
        });
    }

    private void onClass(String storageClass) {
        pools.remove(storageClass);
        unboundByClass.get(storageClass).forEach(this::notifyListeners);
    }

    private void notifyListeners(String claim) {
        listeners.forEach(listener -> listener.accept(claim));
    }

    private static <R> Stream<R> both(Optional<R> before, Optional<R> after) {
        return Stream.concat(before.stream(), after.stream());
    }
}
