package dev.berth.agent.watchdog;

import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Memory that rises at a steady rate by at most {@code mostMiB}, which may be infinite. */
record MemoryGrowth(double mibPerSecond, double mostMiB) {
    static MemoryGrowth endless(double mibPerSecond) {
        return new MemoryGrowth(mibPerSecond, Double.POSITIVE_INFINITY);
    }

    /**
     * Returns when these will have taken the free memory. It is empty if they stop growing before they need more than
     * that.
     */
    static Optional<Duration> timeToFill(long freeMiB, List<MemoryGrowth> all) {
        List<MemoryGrowth> growing = all.stream()
                .filter(growth -> growth.mibPerSecond > 0 && growth.mostMiB > 0)
                .sorted(Comparator.comparingDouble(growth -> growth.mostMiB / growth.mibPerSecond))
                .toList();
        double leftMiB = Math.max(0, freeMiB);
        for (int i = 0; i < growing.size(); i++) {
            double seconds = leftMiB
                    / growing.subList(i, growing.size()).stream()
                            .mapToDouble(MemoryGrowth::mibPerSecond)
                            .sum();
            MemoryGrowth firstToStop = growing.get(i);
            if (seconds < firstToStop.mostMiB / firstToStop.mibPerSecond) {
                return Optional.of(Duration.ofMillis((long) (seconds * 1000)));
            }
            leftMiB -= firstToStop.mostMiB;
        }
        return Optional.empty();
    }
}
