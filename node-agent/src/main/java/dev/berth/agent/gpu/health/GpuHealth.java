package dev.berth.agent.gpu.health;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.agent.gpu.XidEvent;
import dev.berth.api.GpuFault;
import dev.berth.api.GpuStatus;
import dev.berth.api.GrantAnswer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Judges the GPUs' health, and decides which GPUs the agent must close so that they can be reset. */
public final class GpuHealth {
    /** A closed GPU is opened this often, for one reading, to see whether it has been reset. */
    public static final Duration RESET_CHECK_INTERVAL = Duration.ofSeconds(10);

    /** A pod that fails this soon after a contained memory error is taken for the one that the error hit. */
    public static final Duration CRASH_WINDOW = Duration.ofMinutes(1);

    private final Map<String, FaultTracker> trackers = new HashMap<>();
    private final Map<String, Duration> openedAt = new HashMap<>();
    private final Map<String, Duration> containedErrorAt = new HashMap<>();
    private final FaultStore store;
    private boolean recalled;

    public GpuHealth(FaultStore store) {
        this.store = store;
    }

    /** Takes over the faults of an earlier run in this boot, once. The driver does not repeat an XID. */
    public void recall(List<GpuStatus> stored) {
        if (recalled) {
            return;
        }
        for (GpuStatus gpu : stored) {
            if (gpu.fault() != null) {
                tracker(gpu.uuid()).recall(gpu.fault());
            }
        }
        store.load().forEach((uuid, fault) -> tracker(uuid).recall(fault));
        recalled = true;
    }

    /** Takes in a snapshot with its new XIDs, and returns each GPU's problem by UUID. */
    public Map<String, HealthProblem> update(GpuSnapshot snapshot, Duration now) {
        Map<String, HealthProblem> problems = new HashMap<>();
        for (GpuDevice gpu : snapshot.gpus()) {
            List<Long> codes = snapshot.xids().stream()
                    .filter(xid -> xid.uuid().equals(gpu.uuid()))
                    .map(XidEvent::code)
                    .toList();
            if (codes.contains(XidCatalog.CONTAINED_MEMORY_ERROR)) {
                containedErrorAt.put(gpu.uuid(), now);
            }
            if (!gpu.failedWith(UnavailableReason.CLOSED_FOR_RESET)) {
                openedAt.put(gpu.uuid(), now);
            }
            FaultTracker tracker = tracker(gpu.uuid());
            tracker.update(gpu, codes);
            HealthProblem.of(gpu, tracker.fault()).ifPresent(problem -> problems.put(gpu.uuid(), problem));
        }
        Map<String, GpuFault> faults = new HashMap<>();
        trackers.forEach((uuid, tracker) -> tracker.fault().ifPresent(fault -> faults.put(uuid, fault)));
        store.save(faults);
        return problems;
    }

    /**
     * Returns the UUIDs of the GPUs to keep closed until the next sync. A draining GPU stays open while it has pods to
     * watch. A lost GPU stays open too, because no reset can reach it and NVML may not initialise again while it is
     * there.
     */
    public Set<String> gpusToClose(GpuSnapshot snapshot, Predicate<String> hasBookings, Duration now) {
        return snapshot.gpus().stream()
                .filter(gpu -> !gpu.failedWith(UnavailableReason.GPU_LOST))
                .map(GpuDevice::uuid)
                .filter(uuid -> tracker(uuid)
                        .fault()
                        .filter(fault -> fault.action().stopsWork() || !hasBookings.test(uuid))
                        .isPresent())
                .filter(uuid -> isWithin(RESET_CHECK_INTERVAL, openedAt, uuid, now))
                .collect(Collectors.toSet());
    }

    /** A sentence about an error that may have made the booking's pod fail, though its GPU still works for other pods. */
    public Optional<String> crashCause(GrantAnswer booking, GpuSnapshot snapshot, Duration now) {
        return booking.gpus().stream()
                .flatMap(use -> snapshot.gpu(use.uuid()).stream())
                .flatMap(gpu -> recentError(gpu, now)
                        .map(error -> "It failed after an error on its GPU %s: %s.".formatted(gpu.index(), error))
                        .stream())
                .findFirst();
    }

    private Optional<String> recentError(GpuDevice gpu, Duration now) {
        if (isWithin(CRASH_WINDOW, containedErrorAt, gpu.uuid(), now)) {
            return Optional.of("a contained memory error (XID %s)".formatted(XidCatalog.CONTAINED_MEMORY_ERROR));
        }
        return HealthProblem.of(gpu, tracker(gpu.uuid()).fault())
                .filter(problem -> problem.fault().isPresent())
                .map(HealthProblem::reason);
    }

    private static boolean isWithin(Duration span, Map<String, Duration> times, String uuid, Duration now) {
        Duration time = times.get(uuid);
        return time != null && now.minus(time).compareTo(span) < 0;
    }

    private FaultTracker tracker(String uuid) {
        return trackers.computeIfAbsent(uuid, _ -> new FaultTracker());
    }
}
