package dev.berth.agent.guest;

import dev.berth.agent.host.PodCgroups;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** CPU time as the kernel counts it for each pod's cgroup. */
final class Usage {
    private Usage() {}

    /** The percent of one CPU that each pod uses during the next seconds. */
    static double[] percents(double seconds, Guest.Pod... pods) {
        Guest.sleep(0.5);
        long[] before = micros(pods);
        long start = System.nanoTime();
        Guest.sleep(seconds);
        long[] after = micros(pods);
        double elapsedMicros = (System.nanoTime() - start) / 1e3;
        return IntStream.range(0, pods.length)
                .mapToDouble(pod -> 100 * (after[pod] - before[pod]) / elapsedMicros)
                .toArray();
    }

    /** Each pod's percent of what they use together. */
    static double[] split(double seconds, Guest.Pod... pods) {
        double[] percents = percents(seconds, pods);
        double total = Arrays.stream(percents).sum();
        return Arrays.stream(percents).map(percent -> 100 * percent / total).toArray();
    }

    static long[] micros(Guest.Pod... pods) {
        return Stream.of(pods)
                .mapToLong(pod -> PodCgroups.cpuMicros(pod.folder()).orElseThrow())
                .toArray();
    }
}
