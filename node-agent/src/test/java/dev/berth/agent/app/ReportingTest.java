package dev.berth.agent.app;

import static dev.berth.agent.app.AgentRig.A;
import static dev.berth.agent.app.AgentRig.grant;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.api.GpuNodeSummary;
import dev.berth.api.Grant;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** When the agent writes and looks. The clock is the rig's, so nothing here waits. */
class ReportingTest {
    private AgentRig rig;

    @BeforeEach
    void setUp(@TempDir Path root) {
        rig = new AgentRig(root);
    }

    @Test
    void aSteadyNodeWritesNothing() {
        rig.admit(grant("job", 1000));
        rig.restart();

        assertThat(rig.passAfter(Duration.ofHours(1))).isEqualTo(Duration.ofMillis(500));
        assertThat(rig.cluster.writes).isOne();
    }

    @Test
    void driftWithinAGrantIsWrittenTwiceAMinute() {
        Grant job = rig.admit(grant("job", 1000));
        rig.run(job, 10, 100);
        rig.passAfter(rig.pass());
        assertThat(rig.gpu(A).usedMiB()).as("first use").isEqualTo(100);

        int before = rig.cluster.writes;
        for (int second = 1; second <= 60; second++) {
            rig.driver.hold(A, 10, 100 + second);
            rig.pass();
        }
        assertThat(rig.cluster.writes - before).isEqualTo(2);
    }

    @Test
    void foreignMemoryIsWrittenOnlyIfItLasts() {
        rig.pass();
        rig.driver.unlistedMiB = 5000;
        Duration wait = rig.pass();
        rig.driver.unlistedMiB = 0;
        rig.passAfter(wait);
        assertThat(rig.cluster.writes).isOne();

        rig.runUnmanaged(77, 5000);
        rig.passAfter(rig.pass());
        assertThat(rig.gpu(A).otherMiB()).isEqualTo(5000);
    }

    @Test
    void aDrainingBookingIsWatchedCloselyUntilItLingers() {
        Grant job = rig.admit(grant("job", 1000));
        rig.run(job, 10, 100);
        rig.passAfter(rig.pass());
        rig.cluster.end(job);

        assertThat(rig.pass()).isEqualTo(Duration.ofMillis(50));
        assertThat(rig.passAfter(Duration.ofMinutes(1))).isEqualTo(Duration.ofMillis(500));
    }

    @Test
    void aFailedWriteIsTriedAgainLaterAndLater() {
        List<Long> waitsMillis = new ArrayList<>();
        Duration wait = Duration.ZERO;
        for (int attempt = 0; attempt < 3; attempt++) {
            rig.cluster.nextWrite = FakeCluster.Fault.REQUEST_LOST;
            wait = rig.passAfter(wait);
            waitsMillis.add(wait.toMillis());
        }
        rig.passAfter(wait);

        assertThat(waitsMillis).containsExactly(100L, 200L, 400L);
        assertThat(rig.cluster.writes).isOne();
    }

    @Test
    void theSummaryCountsTheGpusAndFaultsAndOnlyTheMemoryThatCanBeGranted() {
        rig.admit(grant("summed", 1000, AgentRig.B));
        rig.driver.failing.put(AgentRig.A, UnavailableReason.GPU_LOST);
        rig.pass();

        assertThat(rig.cluster.status().summary()).isEqualTo(new GpuNodeSummary(2, "23.0Gi", 1));
    }
}
