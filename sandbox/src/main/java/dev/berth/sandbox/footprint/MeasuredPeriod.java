package dev.berth.sandbox.footprint;

import dev.berth.sandbox.cluster.AuditLog;
import dev.berth.sandbox.process.ProcessSample;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One part of a run: evenly spaced samples, and the writes between the first and the last. */
record MeasuredPeriod(List<ProcessSample> samples, List<AuditLog.Write> writes) {
    private static final String WORKLOAD_STATUS = "gpuworkloads/status";
    private static final int TREND_PARTS = 5;

    double minutes() {
        return Duration.between(samples.getFirst().at(), samples.getLast().at()).toMillis() / 60_000.0;
    }

    double cpuPercent() {
        return rounded(
                100 * (samples.getLast().cpuSeconds() - samples.getFirst().cpuSeconds()) / (60 * minutes()));
    }

    /** The mean of each fifth of the time. */
    List<Double> rssTrendMb() {
        return IntStream.range(0, TREND_PARTS)
                .mapToObj(part -> samples.subList(
                        part * samples.size() / TREND_PARTS, Math.ceilDiv((part + 1) * samples.size(), TREND_PARTS)))
                .map(part -> rounded(part.stream()
                        .mapToDouble(ProcessSample::rssMb)
                        .average()
                        .orElseThrow()))
                .toList();
    }

    Map<String, Double> writesPerMinute() {
        return perMinute(writes.stream(), write -> write.account() + " " + write.resource());
    }

    /** Of all writes but workloads' statuses and the operator's Lease, which it renews with or without nodes. */
    double nodeWritesPerMinute() {
        return rounded(writes.stream()
                        .filter(write -> !isWorkloadStatus(write) && !isOperatorsLease(write))
                        .count()
                / minutes());
    }

    double busiestWorkloadWritesPerMinute() {
        return perMinute(writes.stream().filter(MeasuredPeriod::isWorkloadStatus), AuditLog.Write::name)
                .values()
                .stream()
                .reduce(0.0, Math::max);
    }

    static double rounded(double value) {
        return Math.round(value * 100) / 100.0;
    }

    private Map<String, Double> perMinute(Stream<AuditLog.Write> some, Function<AuditLog.Write, String> key) {
        return some.collect(Collectors.groupingBy(
                key,
                TreeMap::new,
                Collectors.collectingAndThen(Collectors.counting(), count -> rounded(count / minutes()))));
    }

    private static boolean isOperatorsLease(AuditLog.Write write) {
        return write.account().equals("berth-operator") && write.resource().equals("leases");
    }

    private static boolean isWorkloadStatus(AuditLog.Write write) {
        return write.resource().equals(WORKLOAD_STATUS);
    }
}
