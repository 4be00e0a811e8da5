package dev.berth.sandbox.bench;

import java.util.List;

/** Some durations in milliseconds, summed up. */
public record Timings(int samples, double meanMs, double p50Ms, double p99Ms, double maxMs) {
    static Timings of(List<Double> millis) {
        List<Double> sorted = millis.stream().sorted().toList();
        return new Timings(
                sorted.size(),
                tenths(sorted.stream().mapToDouble(ms -> ms).average().orElseThrow()),
                percentile(sorted, 50),
                percentile(sorted, 99),
                percentile(sorted, 100));
    }

    public static double tenths(double value) {
        return Math.round(value * 10) / 10.0;
    }

    public static double percentile(List<Double> sorted, int percent) {
        return tenths(sorted.get(Math.ceilDiv(sorted.size() * percent, 100) - 1));
    }
}
