package dev.berth.agent.watchdog;

import dev.berth.agent.host.FileStamp;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.util.Collections;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * What a pod with a whole GPU took as it started. Many frameworks fill their GPU at once and then stay flat, and such a
 * pod has no grant that tells this from a leak. Only growth beyond this baseline is a danger.
 */
final class StartupBaseline {
    /** A framework's cache still grows during the first steps. */
    private static final Duration START_AFTER_PROGRESS = Duration.ofSeconds(3);

    private static final Duration LONGEST_START = Duration.ofMinutes(5);

    /** A starting pod is filling its GPU, and not creeping, while it takes over a tenth of it within this time. */
    private static final Duration FILL_WINDOW = Duration.ofSeconds(1);

    private static final int FILL_DIVISOR = 10;

    /** The pod's memory by the time of the reading, back to the last reading before the window. */
    private final NavigableMap<Duration, Long> readings = new TreeMap<>();

    private MemoryTrend trendSinceStart = new MemoryTrend();
    private Set<Long> pids = Set.of();
    private Optional<FileStamp> progress = Optional.empty();
    private Duration startEnds = Duration.ZERO;
    private long podMiB;
    private long unmanagedMiB;
    private boolean filling;
    private boolean aboveBaseline;

    /** A pod that an earlier run of the agent found in danger is past its start, and has no baseline. */
    StartupBaseline(GpuMemoryUse.Activity first) {
        if (first.alarmed()) {
            pids = first.pids();
        }
    }

    void add(GpuMemoryUse gpu, GpuMemoryUse.PodUse pod, Duration now) {
        followStart(gpu, pod.activity(), now);
        boolean starting = now.compareTo(startEnds) < 0;
        Optional<Duration> beforeWindow = Optional.ofNullable(readings.floorKey(now.minus(FILL_WINDOW)));
        beforeWindow.ifPresent(time -> readings.headMap(time).clear());
        long riseMiB = pod.usedMiB() - beforeWindow.map(readings::get).orElse(0L);
        readings.put(now, pod.usedMiB());

        filling = starting && riseMiB > gpu.usableMiB() / FILL_DIVISOR;
        if (filling && pod.usedMiB() > podMiB) {
            podMiB = pod.usedMiB();
            unmanagedMiB = gpu.unmanagedMiB();
        }
        unmanagedMiB = Math.min(unmanagedMiB, gpu.unmanagedMiB());
        aboveBaseline = pod.usedMiB() > podMiB;
        if (!starting) {
            trendSinceStart.add(pod.usedMiB(), now);
        }
    }

    /**
     * The use of the GPU from which the pod is in danger. That is the critical level, unless the pod started above it and
     * no other process has grown since. It is then halfway from the baseline to full.
     */
    long dangerMiB(GpuMemoryUse gpu, long criticalMiB) {
        long baselineMiB = podMiB + unmanagedMiB;
        boolean squeezed = gpu.unmanagedMiB() - unmanagedMiB > GpuMemoryMonitor.NOISE_MIB;
        return squeezed || baselineMiB < criticalMiB
                ? criticalMiB
                : baselineMiB + Math.max(GpuMemoryMonitor.NOISE_MIB, (gpu.usableMiB() - baselineMiB) / 2);
    }

    boolean isFilling() {
        return filling;
    }

    /** The growth that is expected to go on. Loading a model and refilling a cache both stop by themselves. */
    double lastingMibPerSecond(Duration now) {
        return aboveBaseline ? trendSinceStart.mibPerSecond(now) : 0;
    }

    /** The start begins again when all the pod's processes are new, and is prolonged by each process that joins it. */
    private void followStart(GpuMemoryUse gpu, GpuMemoryUse.Activity activity, Duration now) {
        boolean restarted = Collections.disjoint(pids, activity.pids());
        if (restarted) {
            readings.clear();
            trendSinceStart = new MemoryTrend();
            podMiB = 0;
            unmanagedMiB = gpu.unmanagedMiB();
        }
        boolean starting = restarted || now.compareTo(startEnds) < 0;
        Optional<FileStamp> stamp = starting ? activity.progress().get() : progress;
        if (restarted || (starting && !pids.containsAll(activity.pids()))) {
            startEnds = now.plus(LONGEST_START);
        } else if (stamp.isPresent() && !stamp.equals(progress)) {
            startEnds = Comparables.min(startEnds, now.plus(START_AFTER_PROGRESS));
        }
        pids = activity.pids();
        progress = stamp;
    }
}
