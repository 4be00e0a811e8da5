package dev.berth.operator.usage;

import dev.berth.api.ClusterGpuUsageSpec;
import dev.berth.api.GpuNodeHistorySpec;
import dev.berth.usage.UsageTable;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;

/** Stores in memory, with the API server's checks of versions. A write can fail before or after it is stored. */
final class FakeUsageStore implements UsageStore {
    private static final KubernetesSerialization JSON = new KubernetesSerialization();

    final Map<String, Stored<GpuNodeHistorySpec>> histories = new TreeMap<>();
    final NavigableMap<LocalDate, Stored<ClusterGpuUsageSpec>> days = new TreeMap<>();
    final Map<String, NavigableMap<LocalDate, String>> copies = new HashMap<>();
    BooleanSupplier fails = () -> false;
    String brokenNamespace = "";
    int writes;
    private final NavigableSet<LocalDate> open = new TreeSet<>();

    UsageTable all() {
        UsageTable table = new UsageTable();
        days.values().forEach(day -> table.addAll(UsageTable.parse(day.spec().rows())));
        return table;
    }

    @Override
    public List<Stored<GpuNodeHistorySpec>> histories() {
        return List.copyOf(histories.values());
    }

    @Override
    public Optional<Stored<GpuNodeHistorySpec>> history(String node) {
        return Optional.ofNullable(histories.get(node));
    }

    @Override
    public Stored<GpuNodeHistorySpec> putHistory(
            String node, Optional<Stored<GpuNodeHistorySpec>> over, GpuNodeHistorySpec spec) {
        Stored<GpuNodeHistorySpec> next =
                next(node, history(node), over, JSON.convertValue(spec, GpuNodeHistorySpec.class));
        write(() -> histories.put(node, next));
        return next;
    }

    @Override
    public void deleteHistory(Stored<GpuNodeHistorySpec> history) {
        write(() -> histories.remove(history.name(), history));
    }

    @Override
    public Optional<Stored<ClusterGpuUsageSpec>> day(LocalDate day) {
        return Optional.ofNullable(days.get(day));
    }

    @Override
    public void putDay(
            LocalDate day, Optional<Stored<ClusterGpuUsageSpec>> over, ClusterGpuUsageSpec spec, boolean isOpen) {
        Stored<ClusterGpuUsageSpec> next = next(day.toString(), day(day), over, spec);
        write(() -> {
            days.put(day, next);
            var _ = isOpen ? open.add(day) : open.remove(day);
        });
    }

    @Override
    public List<LocalDate> openDaysBefore(LocalDate day) {
        return List.copyOf(open.headSet(day));
    }

    @Override
    public void putCopy(String namespace, LocalDate day, String rows) {
        if (namespace.equals(brokenNamespace)) {
            throw new IllegalStateException("its webhook does not answer");
        }
        write(() -> copies.computeIfAbsent(namespace, _ -> new TreeMap<>()).put(day, rows));
    }

    @Override
    public void deleteBefore(LocalDate day) {
        days.headMap(day).clear();
        copies.values().forEach(copy -> copy.headMap(day).clear());
    }

    private <T> Stored<T> next(String name, Optional<Stored<T>> present, Optional<Stored<T>> over, T spec) {
        if (!present.map(Stored::resourceVersion).equals(over.map(Stored::resourceVersion))) {
            throw new Conflict(name);
        }
        return new Stored<>(name, present.map(Stored::uid).orElse("uid-" + writes), String.valueOf(writes), spec);
    }

    private void write(Runnable change) {
        writes++;
        if (fails.getAsBoolean()) {
            throw new IllegalStateException("not stored");
        }
        change.run();
        if (fails.getAsBoolean()) {
            throw new IllegalStateException("stored, but the answer was lost");
        }
    }
}
