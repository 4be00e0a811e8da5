package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.dra.KubeletPlugin;
import dev.berth.agent.freeze.FreezeHost;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.agent.host.ProcessId;
import dev.berth.api.CheckpointReport;
import dev.berth.api.DisruptionCause;
import dev.berth.api.Enforcement;
import dev.berth.api.FreezeReport;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.request.CheckpointSignal;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When the agent freezes and thaws, on a driver whose calls end at once. The pod "victim" has a grant of 10,000 MiB. */
class FreezeRulesTest {
    private static final long PID = 4242;
    private static final String A = AgentRig.A;

    @TempDir
    Path root;

    private final Grant victim = AgentRig.grant("victim", 10_000);
    private final Map<String, FreezeHost.JournalEntry> journal = new HashMap<>();
    private AgentRig rig;
    private long heldMiB = 4000;
    private boolean capped;
    private boolean capFrozen;
    private boolean driverFails;
    private int locks;
    private List<Long> growthAndPendingMiB = List.of();

    @BeforeEach
    void start() {
        rig = new AgentRig(root);
        rig.freezing = () -> Optional.of(new InstantHost());
        rig.plugin = new KubeletPlugin() {
            @Override
            public GrantLedger update(Input input) {
                return input.ledger()
                        .cap(
                                "victim",
                                Optional.of(new GrantAnswer.Cap(Enforcement.Library, null))
                                        .filter(_ -> capped));
            }

            @Override
            public void setFrozen(String grantId, String podUid, boolean frozen) {
                capFrozen = frozen;
            }
        };
        rig.restart();
        rig.admit(victim);
        rig.run(victim, PID, heldMiB);
        rig.pass();
    }

    @ParameterizedTest
    @ValueSource(strings = {"cordonedGpus: [GPU-a]", "drainedGpus: [GPU-a]", "driverUpgrade: true"})
    void aThawPassesACordonAndADriverUpgradeAndIsDated(String spec) {
        freeze("Preempted");
        assertThat(rig.answer("victim").thawedAt()).isNull();
        rig.cluster.patchSpec("{" + spec + "}");
        thaw();

        assertThat(rig.gpu(A).available()).isFalse();
        assertThat(report()).isNull();
        assertThat(rig.answer("victim").thawedAt()).isNotNull();
    }

    @Test
    void aFrozenBarePodOnALostGpuGetsAnAlarm() {
        freeze("Preempted");
        rig.driver.failing.put(A, UnavailableReason.GPU_LOST);
        rig.passes(3);

        assertThat(rig.answer("victim").alarm().cause()).isEqualTo(DisruptionCause.GpuFailed);
    }

    @ParameterizedTest
    @CsvSource({"Idle, true", "Preempted, false", "Suspended, false"})
    void onlyAPodThatWaitsToBeUsedIsLookedAtEachSecond(String cause, boolean synced) {
        freeze(cause);
        rig.passes(40);

        assertThat(rig.quickSampleAfter(Duration.ofSeconds(1)).isEmpty()).isEqualTo(synced);
    }

    @Test
    void theCapIsReleasedWithoutTheApiServerAfterACrash() {
        request("Preempted");
        rig.pass();
        assertThat(capFrozen).isTrue();

        rig.restart();
        rig.recoverWithoutCluster();
        rig.recoverWithoutCluster();

        assertThat(capFrozen).isFalse();
    }

    @Test
    void aThawWaitsForWhatThePodHeldBeyondItsGrant() {
        heldMiB = 10_150;
        rig.run(victim, PID, heldMiB);
        rig.cluster.configure("0", 8, false);
        freeze("Preempted");
        rig.restart();
        Grant neighbour = rig.admit(AgentRig.grant("neighbour", FakeDriver.USABLE_MIB - 10_000));
        rig.run(neighbour, 77, FakeDriver.USABLE_MIB - 10_000);
        thaw();
        assertThat(report().reason()).isEqualTo(FreezeReport.Reason.NoRoom);

        rig.run(neighbour, 77, FakeDriver.USABLE_MIB - heldMiB);
        rig.passes(5);
        assertThat(report()).isNull();
    }

    @ParameterizedTest
    @CsvSource({"true, 0", "false, 6200"})
    void theHostNeedsRoomForThePreemptorAndForAnUncappedPodsGrowth(boolean hasCap, long growthMiB) {
        capped = hasCap;
        freeze("Preempted, preemptorMemoryMiB: 3000");

        assertThat(growthAndPendingMiB).containsExactly(growthMiB, 3000L);
    }

    @ParameterizedTest
    @CsvSource({"true, Frozen", "false, Refused"})
    void aCappedPodIsNotBlamedForUnlistedMemory(boolean hasCap, FreezeReport.State state) {
        capped = hasCap;
        rig.run(rig.admit(AgentRig.grant("with-managed-memory", 5000)), 77, 500);
        rig.pass();
        rig.driver.unlistedMiB = 2000;
        rig.passes(2);
        freeze("Preempted");

        assertThat(report().state()).isEqualTo(state);
    }

    @Test
    void processesThatTheDriverRefusedAreLockedAgainOnlyForASuspension() {
        driverFails = true;
        freeze("Preempted");
        thaw();
        freeze("Preempted");
        assertThat(report().reason()).isEqualTo(FreezeReport.Reason.DriverError);
        assertThat(locks).isOne();
        assertThat(rig.answer("victim").thawedAt()).isNull();

        thaw();
        freeze("Suspended");
        assertThat(locks).isEqualTo(2);

        thaw();
        rig.writeStat(PID, 5000);
        rig.driver.free(PID);
        rig.run(victim, PID + 1, heldMiB);
        freeze("Preempted");
        assertThat(locks).isEqualTo(3);
    }

    @ParameterizedTest
    @CsvSource({"Exited, true", ", false"})
    void aClosedCheckpointHoldsAFreezeUpOnlyUntilItHasAResult(CheckpointReport.Result result, boolean frozen) {
        rig.cluster.nameSignal(victim, CheckpointSignal.SIGUSR1);
        rig.cluster.requestCheckpoint(victim, "c");
        rig.cluster.closeRequest(victim);
        ObjectNode status = new ObjectMapper().valueToTree(rig.cluster.status());
        ((ObjectNode) status.at("/grants/0"))
                .putPOJO(
                        "checkpoint",
                        new CheckpointReport(
                                "c",
                                CheckpointReport.State.Acknowledged,
                                Instant.now().toString(),
                                result));
        rig.cluster.store(new ObjectMapper().convertValue(status, GpuNodeStatus.class));
        rig.restart();
        request("Preempted");
        rig.pass();

        assertThat(locks > 0).isEqualTo(frozen);
    }

    private void request(String cause) {
        rig.cluster.patchSpec("{freezes: [{id: %s, grantId: victim, detail: Because., cause: %s}]}"
                .formatted("r" + UUID.randomUUID(), cause));
    }

    private void freeze(String cause) {
        request(cause);
        rig.passes(5);
    }

    private void thaw() {
        rig.cluster.patchSpec("{freezes: []}");
        rig.passes(5);
    }

    private FreezeReport report() {
        return rig.answer("victim").freeze();
    }

    private final class InstantHost implements FreezeHost {
        @Override
        public List<JournalEntry> loadJournal() {
            return List.copyOf(journal.values());
        }

        @Override
        public void store(JournalEntry entry) {
            journal.put(entry.grantId(), entry);
        }

        @Override
        public void drop(String grantId) {
            journal.remove(grantId);
        }

        @Override
        public CompletableFuture<Outcome> start(
                Action action, String grantId, List<ProcessId> processes, Duration timeout) {
            long pid = processes.getFirst().pid();
            locks += action == Action.FREEZE ? 1 : 0;
            boolean leaves = action == Action.FREEZE && !driverFails;
            if (leaves) {
                rig.driver.free(pid);
            } else {
                rig.driver.hold(A, pid, heldMiB);
            }
            return CompletableFuture.completedFuture(new Outcome(
                    Map.of(pid, leaves ? ProcessState.CHECKPOINTED : ProcessState.RUNNING),
                    "it failed",
                    false,
                    Duration.ZERO));
        }

        @Override
        public Optional<String> findMemoryShortage(
                String podUid, List<GpuProcess> processes, long growthMiB, long pendingMiB) {
            growthAndPendingMiB = List.of(growthMiB, pendingMiB);
            return Optional.empty();
        }

        @Override
        public Set<String> waitsOf(ProcessId process) {
            return Set.of();
        }

        @Override
        public boolean wasProven(String driverVersion) {
            return true;
        }

        @Override
        public CompletableFuture<Optional<String>> prove(String uuid, String driverVersion) {
            throw new IllegalStateException("The driver is proven.");
        }
    }
}
