package dev.berth.agent.app;

import static dev.berth.agent.app.AgentRig.A;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.event.AgentEvent;
import dev.berth.api.DisruptionCause;
import dev.berth.api.Grant;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Memory that the driver counts as used but lists under no process, on a GPU with a pod that was granted 8,000 MiB. */
class ManagedMemoryTest {
    private AgentRig rig;
    private Grant pod;

    @BeforeEach
    void setUp(@TempDir Path root) {
        rig = new AgentRig(root);
        pod = rig.admit(AgentRig.grant("pod", 8000));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void itCountsOnceAsThePodsOwn(boolean agentRestarts) {
        rig.run(pod, 10, 500);
        unlisted(6000);
        if (agentRestarts) {
            rig.restart();
            unlisted(6000);
        }

        assertThat(usedMiB("pod")).isEqualTo(6500);
        assertThat(rig.gpu(A).otherMiB()).isZero();
        rig.admit(AgentRig.grant("rest", FakeDriver.USABLE_MIB - 8000));
    }

    @Test
    void aPodThatIsAloneOverrunsWithIt() {
        rig.run(pod, 10, 500);
        unlisted(9000);

        assertThat(rig.answer("pod").alarm().cause()).isEqualTo(DisruptionCause.VramOverrun);
        assertThat(usedMiB("pod")).isEqualTo(9500);
    }

    @Test
    void aProcessThatIsListedOneReadingLateEvictsNobody() {
        rig.run(pod, 10, 8000);
        rig.pass();
        rig.driver.unlistedMiB = 16_000;
        rig.pass();
        rig.runUnmanaged(77, 16_000);
        unlisted(0);

        assertThat(rig.events).doesNotContain(AgentEvent.VramOverrun);
    }

    @Test
    void amongSeveralPodsItFillsTheirGrantsAndEvictsNobodyAlsoAfterOneHasLeft() {
        rig.run(pod, 10, 500);
        rig.run(rig.admit(AgentRig.grant("neighbour", 2000)), 11, 500);
        unlisted(10_000);
        assertThat(usedMiB("pod") + usedMiB("neighbour")).isEqualTo(10_000);
        assertThat(rig.gpu(A).otherMiB()).isEqualTo(1000);

        rig.driver.free(11);
        unlisted(10_000);

        assertThat(rig.events).doesNotContain(AgentEvent.VramOverrun);
    }

    @ParameterizedTest
    @ValueSource(strings = {"was there first", "may be an unmanaged process's", "is freed late"})
    void itIsNotThePodsIfIt(String origin) {
        if (origin.equals("was there first")) {
            unlisted(9000);
        } else {
            rig.runUnmanaged(77, 100);
        }
        rig.run(pod, 10, 500);
        rig.pass();
        if (origin.equals("is freed late")) {
            rig.driver.free(77);
        }
        unlisted(9000);
        rig.restart();
        unlisted(9000);

        assertThat(usedMiB("pod")).isEqualTo(500);
        assertThat(rig.gpu(A).otherMiB()).isGreaterThanOrEqualTo(9000);
    }

    /** Waits for as long as a figure in the status can be old. */
    private void unlisted(long mib) {
        rig.driver.unlistedMiB = mib;
        rig.passes(31);
    }

    private long usedMiB(String id) {
        return rig.answer(id).gpus().getFirst().usedMiB();
    }
}
