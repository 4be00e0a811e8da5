package dev.berth.agent.watchdog;

import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** A holder's memory, rising at a steady rate by at most so much, which may be infinite. */
record Growth(double mibPerSecond, double mostMiB) {
    static Growth endless(double mibPerSecond) {
        return new Growth(mibPerSecond, Double.POSITIVE_INFINITY);
    }

    /** When these will have taken the free memory. Empty if they stop first, also if that leaves exactly none. */
    static Optional<Duration> timeToFill(long freeMiB, List<Growth> all) {
        List<Growth> growing = all.stream()
                .filter(growth -> growth.mibPerSecond > 0 && growth.mostMiB > 0)
                .sorted(Comparator.comparingDouble(growth -> growth.mostMiB / growth.mibPerSecond))
                .toList();
        double leftMiB = Math.max(0, freeMiB);
        for (int i = 0; i < growing.size(); i++) {
            double seconds = leftMiB
                    / growing.subList(i, growing.size()).stream()
                            .mapToDouble(Growth::mibPerSecond)
                            .sum();
            Growth firstToStop = growing.get(i);
            if (seconds < firstToStop.mostMiB / firstToStop.mibPerSecond) {
                return Optional.of(Duration.ofMillis((long) (seconds * 1000)));
            }
            leftMiB -= firstToStop.mostMiB;
        }
        return Optional.empty();
    }
}
