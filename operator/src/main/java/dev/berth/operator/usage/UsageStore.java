package dev.berth.operator.usage;

import dev.berth.api.ClusterGpuUsageSpec;
import dev.berth.api.GpuNodeHistorySpec;
import java.time.LocalDate;
import java.util.List;
import java.util.Optional;

/**
 * Where usage is stored. Each call blocks, and may throw a {@link RuntimeException} although its write was stored. A
 * write that takes the stored version throws {@link Conflict} if that version is not the present one.
 */
public interface UsageStore {
    /** One version of an object. */
    record Stored<T>(String name, String uid, String resourceVersion, T spec) {}

    /** Somebody else has written the object, or a write that seemed to fail was stored. */
    final class Conflict extends RuntimeException {
        private static final long serialVersionUID = 1;

        public Conflict(String name) {
            super(name + " has changed since it was read");
        }
    }

    List<Stored<GpuNodeHistorySpec>> histories();

    Optional<Stored<GpuNodeHistorySpec>> history(String node);

    Stored<GpuNodeHistorySpec> putHistory(
            String node, Optional<Stored<GpuNodeHistorySpec>> over, GpuNodeHistorySpec spec);

    void deleteHistory(Stored<GpuNodeHistorySpec> history);

    Optional<Stored<ClusterGpuUsageSpec>> day(LocalDate day);

    void putDay(LocalDate day, Optional<Stored<ClusterGpuUsageSpec>> over, ClusterGpuUsageSpec spec, boolean open);

    /** The days before this one whose records were last written as open. */
    List<LocalDate> openDaysBefore(LocalDate day);

    /** Replaces one day of a namespace's copy. It does nothing if the namespace has gone or refuses the object. */
    void putCopy(String namespace, LocalDate day, String rows);

    /** Deletes the records and copies that hold only earlier days. */
    void deleteBefore(LocalDate day);
}
