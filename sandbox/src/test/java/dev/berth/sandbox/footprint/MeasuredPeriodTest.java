package dev.berth.sandbox.footprint;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.sandbox.cluster.AuditLog;
import dev.berth.sandbox.process.ProcessSample;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MeasuredPeriodTest {
    private final MeasuredPeriod twoMinutes = new MeasuredPeriod(
            IntStream.rangeClosed(0, 4)
                    .mapToObj(i ->
                            new ProcessSample(Instant.EPOCH.plusSeconds(30L * i), 7 + 0.3 * i, 100 + i, 120, 40, 70))
                    .toList(),
            List.of(
                    write("berth-agent", "leases", "node-0"),
                    write("berth-agent", "gpunodes/status", "node-0"),
                    write("berth-operator", "events", "news"),
                    write("berth-operator", "leases", "leader"),
                    write("berth-operator", "gpuworkloads/status", "a"),
                    write("berth-operator", "gpuworkloads/status", "a"),
                    write("berth-operator", "gpuworkloads/status", "b")));

    @Test
    void givesTheShareOfACoreAndTheTrendOfMemory() {
        assertThat(twoMinutes.cpuPercent()).isEqualTo(1);
        assertThat(twoMinutes.rssTrendMb()).containsExactly(100.0, 101.0, 102.0, 103.0, 104.0);
    }

    @Test
    void countsTheNodesWritesApartFromWorkloadsAndTheLeadersLease() {
        assertThat(twoMinutes.nodeWritesPerMinute()).isEqualTo(1.5);
        assertThat(twoMinutes.busiestWorkloadWritesPerMinute()).isEqualTo(1);
        assertThat(twoMinutes.writesPerMinute()).containsEntry("berth-operator leases", 0.5);
    }

    private static AuditLog.Write write(String account, String resource, String name) {
        return new AuditLog.Write(Instant.EPOCH, account, resource, name);
    }
}
