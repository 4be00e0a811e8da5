package dev.berth.agent.app;

import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.agent.power.PowerController;
import dev.berth.agent.power.plan.PowerPlan;
import dev.berth.api.MlPhase;
import dev.berth.api.PolicyValues;
import dev.berth.api.PowerPolicySpec;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Decides when the agent polls next, and how much each poll reads. Most polls take only a quick sample. A sync with a
 * full snapshot follows when memory has moved or somebody waits, and telemetry is read at a rate of its own.
 */
final class PollSchedule {
    private static final Duration AWAITED_INTERVAL = Duration.ofMillis(50);
    private static final Duration RISING_INTERVAL = Duration.ofMillis(100);

    /** A quick sample shows no XID, and no process that has taken another's place with the same memory. */
    private static final Duration LONGEST_GAP = Duration.ofSeconds(5);

    /** The 3 s overrun timer can expire with no change in memory, so memory near a limit needs a full snapshot this often. */
    private static final Duration NEAR_LIMIT_GAP = Duration.ofMillis(500);

    /** Memory counts as rising for 3 s, and only a sync finds that it has stopped. */
    private static final Duration RISING_GAP = Duration.ofSeconds(3);

    /** Memory that is slow to leave is polled less and less: every 50 ms for 2.5 s, and every 500 ms after 25 s. */
    private static final int RELEASE_DIVISOR = 50;

    /** This is more samples than a phase takes to show, so that none is left out while one is about to. */
    private static final int SETTLING_SAMPLES = 6;

    /** Telemetry that is due this soon is read with the current poll, which saves a wake-up. */
    private static final Duration TELEMETRY_SLACK = Duration.ofMillis(20);

    enum Urgency {
        NORMAL,
        MEMORY_RISING,
        MEMORY_NEAR_LIMIT,
        /** Somebody waits for a checkpoint, or for the answer to a grant. */
        AWAITED
    }

    /**
     * What a sync has left to watch.
     *
     * @param releasing the IDs of the grants that have ended, and whose memory is still on a GPU
     * @param alarmed a grant carries an alarm
     * @param writeDelay how soon a write of the status is due
     */
    record SyncResult(Urgency urgency, Set<String> releasing, boolean alarmed, Optional<Duration> writeDelay) {}

    private final Map<String, Duration> releasingSince = new HashMap<>();
    private List<Long> usedMiB = List.of();
    private Duration interval = Duration.ZERO;
    private Duration syncDue = Duration.ZERO;
    private boolean quickSamplesAllowed;

    private PowerPolicySpec policy = PowerPolicySpec.DEFAULTS;
    private Optional<Duration> telemetryReadAt = Optional.empty();
    private Duration telemetryInterval = Duration.ZERO;
    private Map<String, MlPhase> phases = Map.of();
    private List<QuickSample> settledSamples = List.of();
    private Set<Integer> busyGpus = Set.of();
    private int steadySamples;

    boolean allowsQuickSample() {
        return quickSamplesAllowed;
    }

    /** Takes in a poll's quick samples. The list is empty if they were not allowed, or if a GPU did not answer. */
    void onQuickSample(List<QuickSample> samples, Duration now) {
        if (samples.isEmpty()
                || !usedMiB.equals(samples.stream().map(QuickSample::usedMiB).toList())) {
            syncDue = now;
        }
        boolean sameWork = !samples.isEmpty()
                && samples.size() == settledSamples.size()
                && IntStream.range(0, samples.size())
                        .allMatch(i -> samples.get(i).showsSameWorkAs(settledSamples.get(i)));
        if (!sameWork) {
            settledSamples = samples;
            steadySamples = 0;
        }
    }

    /**
     * Has the telemetry read at the usual rate again, if a GPU that was at rest shows any work. Beside a busy neighbour the
     * usual gap will do, because each reading covers the time since the last.
     */
    void watchForWork(List<QuickSample> samples) {
        Set<Integer> busy = IntStream.range(0, samples.size())
                .filter(i -> samples.get(i).utilizationPercent().orElse(0) > 0)
                .boxed()
                .collect(Collectors.toSet());
        if (!busyGpus.containsAll(busy)) {
            steadySamples = 0;
        }
        busyGpus = busy;
    }

    void requestSync(Duration time) {
        syncDue = Comparables.min(syncDue, time);
    }

    boolean isSyncDue(Duration now) {
        return now.compareTo(syncDue) >= 0;
    }

    void onSync(GpuSnapshot snapshot, SyncResult result, PowerPolicySpec inForce, PolicyValues values, Duration now) {
        List<Long> used =
                snapshot.gpus().stream().map(gpu -> gpu.memory().usedMiB()).toList();
        if (!used.equals(usedMiB)) {
            steadySamples = 0;
        }
        usedMiB = used;
        if (!inForce.equals(policy)) {
            policy = inForce;
            telemetryInterval = Duration.ZERO;
            steadySamples = 0;
        }
        interval = pollInterval(result, Comparables.min(values.pollInterval(), values.watchdogInterval()), now);
        // A quick sample would open a GPU whose reset check is due, and leave it open until the next sync.
        quickSamplesAllowed = snapshot.isFullyMeasured()
                && result.releasing().isEmpty()
                && !result.alarmed()
                && result.urgency() != Urgency.AWAITED;
        Duration gap = switch (result.urgency()) {
            case NORMAL -> Comparables.max(LONGEST_GAP, interval);
            case MEMORY_RISING -> RISING_GAP;
            case MEMORY_NEAR_LIMIT -> NEAR_LIMIT_GAP;
            case AWAITED -> interval;
        };
        syncDue = now.plus(Comparables.min(gap, result.writeDelay().orElse(gap)));
    }

    boolean isTelemetryDue(Duration now) {
        return untilTelemetry(now).orElse(Duration.ZERO).compareTo(TELEMETRY_SLACK) <= 0;
    }

    void onTelemetry(PowerController.Result result, Duration pollInterval, Duration now) {
        boolean steady = policy.mode() == PowerPolicySpec.Mode.Observe
                && policy.cpuScheduler() == PowerPolicySpec.CpuScheduler.Default
                && result.latestPhases().equals(phases)
                && phases.values().stream().allMatch(phase -> phase == MlPhase.GpuCompute || phase == MlPhase.Idle);
        steadySamples = steady ? Math.min(steadySamples + 1, SETTLING_SAMPLES) : 0;
        phases = result.latestPhases();
        telemetryReadAt = Optional.of(now);
        telemetryInterval = PowerPlan.sampleInterval(result.lowered(), pollInterval);
        if (result.changed()) {
            syncDue = now;
        }
    }

    /** Returns how long to wait for the next poll, if nothing changes in the cluster. */
    Duration delay(Duration now) {
        Duration delay = Comparables.min(interval, syncDue.minus(now));
        return Comparables.max(
                Duration.ZERO, Comparables.min(delay, untilTelemetry(now).orElse(delay)));
    }

    /** Telemetry is read rarely while nothing acts on the phases, every pod computes or idles, and no GPU changes. */
    private Optional<Duration> untilTelemetry(Duration now) {
        Duration gap =
                steadySamples >= SETTLING_SAMPLES ? Comparables.max(LONGEST_GAP, telemetryInterval) : telemetryInterval;
        return telemetryReadAt.map(time -> time.plus(gap).minus(now));
    }

    private Duration pollInterval(SyncResult result, Duration usual, Duration now) {
        releasingSince.keySet().retainAll(result.releasing());
        result.releasing().forEach(id -> releasingSince.putIfAbsent(id, now));
        Duration urgent = switch (result.urgency()) {
            case NORMAL -> usual;
            case MEMORY_RISING, MEMORY_NEAR_LIMIT -> RISING_INTERVAL;
            case AWAITED -> AWAITED_INTERVAL;
        };
        return releasingSince.values().stream()
                .map(since -> Comparables.max(AWAITED_INTERVAL, now.minus(since).dividedBy(RELEASE_DIVISOR)))
                .reduce(Comparables.min(usual, urgent), Comparables::min);
    }
}
