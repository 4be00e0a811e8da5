package dev.berth.agent.dra;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.FaultReading;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.host.PodCgroups;
import dev.berth.agent.host.SharedFolders;
import dev.berth.api.Enforcement;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.dra.Claim;
import dev.berth.dra.Device;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClaimPreparerTest {
    private static final String A = "GPU-00000000-0000-0000-0000-00000000000a";
    private static final String B = "GPU-00000000-0000-0000-0000-00000000000b";
    private static final long MIB = 1 << 20;
    private static final int FROZEN_FIELD = 16;
    private static final int EXTRA_FIELD = 64 + 72;

    @TempDir
    Path node;

    private ClaimStore store;
    private CapEnforcer caps;
    private ClaimPreparer preparer;

    @BeforeEach
    void start() {
        store = new ClaimStore(node.resolve("state"), 0, new CdiFolder(node));
        caps = new CapEnforcer(store, null, new PodCgroups(node), () -> {});
        preparer = new ClaimPreparer(store, caps, node.resolve("library"), Duration.ZERO);
    }

    @ParameterizedTest
    @CsvSource({"team, another-claim, uid", "another-team, claim, uid", "team, claim, ../uid"})
    void refusesAClaimThatIsNotThatOfABookedPod(String namespace, String name, String uid) throws Exception {
        publish(ledger(0), Map.of("gpu", List.of(A)), Optional.of(300L));

        assertThatThrownBy(() -> preparer.prepare(claim(namespace, name, uid))).isInstanceOf(IOException.class);
        assertThat(ClaimStore.claimsIn(node.resolve("state"))).isEmpty();
    }

    @Test
    void refusesAGpuOutsideTheGrant() throws Exception {
        publish(ledger(0), Map.of("gpu", List.of(B)), Optional.of(300L));

        assertThatThrownBy(this::prepare).isInstanceOf(IOException.class);
    }

    @Test
    void aPodThatStartedWithoutACapGetsNoneWhenItIsPreparedAgain() throws Exception {
        publish(ledger(0), Map.of("gpu", List.of(A)), Optional.empty());
        List<Device> first = prepare();

        publish(ledger(0), Map.of("gpu", List.of(A)), Optional.of(300L));

        assertThat(prepare())
                .isEqualTo(first)
                .flatMap(Device::getCdiDeviceIdsList)
                .containsExactly("kind=a", "berth.dev/claim=uid");
        assertThat(store.budgetOf("pod").path()).doesNotExist();
    }

    @Test
    void aPodsFolderStaysUntilItIsBothUnpreparedAndReleased() throws Exception {
        Path folder = SharedFolders.below(node.resolve("state"), "pod");
        publish(ledger(0), Map.of("gpu", List.of(A)), Optional.of(300L));
        prepare();
        Files.createSymbolicLink(
                folder.resolve("link"),
                Files.createDirectories(node.resolve("outside/kept")).getParent());

        publish(new GrantLedger("boot"), Map.of(), Optional.empty());
        assertThat(folder).isDirectory();
        preparer.unprepare(claim("team", "claim", "uid"));
        publish(ledger(0), Map.of(), Optional.empty());
        assertThat(folder).isDirectory();
        publish(new GrantLedger("boot"), Map.of(), Optional.empty());

        assertThat(folder.getParent()).doesNotExist();
        assertThat(node.resolve("run/cdi")).isEmptyDirectory();
        assertThat(node.resolve("outside/kept")).exists();
    }

    @ParameterizedTest
    @CsvSource({"false, 1800, 200", "true, 1800, 0", "false, 1100, 0"})
    void whatTheDriverMeasuresBeyondTheChargesIsTakenOffTheBudget(
            boolean allocatesMeanwhile, long usedMiB, long extraMiB) throws Exception {
        publish(ledger(0), Map.of("gpu", List.of(A)), Optional.of(300L));
        prepare();
        hold(1000, 2, 1);

        caps.beforeSnapshot(ledger(usedMiB));
        hold(1000, 2, allocatesMeanwhile ? 3 : 1);
        GrantLedger after = caps.update(ledger(usedMiB), snapshot(), true, 300);

        assertThat(budget().getLong(EXTRA_FIELD)).isEqualTo(extraMiB * MIB);
        assertThat(after.bookings().getFirst().cap()).isEqualTo(new GrantAnswer.Cap(Enforcement.Library, null));
    }

    @Test
    void aRestartedAgentLetsAllocationsThroughBeforeItsFirstSync() throws Exception {
        publish(ledger(0), Map.of("gpu", List.of(A)), Optional.of(300L));
        prepare();
        caps.setFrozen("grant", "pod", true);
        assertThat(budget().getLong(FROZEN_FIELD)).isOne();

        start();
        caps.setFrozen("grant", "pod", false);

        assertThat(budget().getLong(FROZEN_FIELD)).isZero();
    }

    @Test
    void aBudgetThatThePodHasDestroyedHarmsNothingElse() throws Exception {
        publish(ledger(0), Map.of("gpu", List.of(A)), Optional.of(300L));
        prepare();
        byte[] garbage = new byte[200];
        Arrays.fill(garbage, (byte) -1);
        Files.write(store.budgetOf("pod").path(), garbage);

        caps.beforeSnapshot(ledger(500));

        assertThat(caps.update(ledger(500), snapshot(), true, 300)
                        .bookings()
                        .getFirst()
                        .cap()
                        .suggestedMiB())
                .isEqualTo(15_000);
    }

    /** Writes the budget as one process of the pod would. */
    private void hold(long mib, long contexts, long changes) throws IOException {
        ByteBuffer budget =
                budget().putLong(64 + 48, changes).putLong(64 + 64, 1).putLong(64 + 128, contexts << 48 | mib * MIB);
        Files.write(store.budgetOf("pod").path(), budget.array());
    }

    private ByteBuffer budget() throws IOException {
        return ByteBuffer.wrap(Files.readAllBytes(store.budgetOf("pod").path())).order(ByteOrder.nativeOrder());
    }

    private List<Device> prepare() throws Exception {
        return preparer.prepare(claim("team", "claim", "uid"));
    }

    private void publish(GrantLedger ledger, Map<String, List<String>> requests, Optional<Long> contextMiB)
            throws IOException {
        KubeletPlugin.Input sync = new KubeletPlugin.Input(
                ledger,
                snapshot(),
                Map.of("grant", new PodClaim("claim", requests, true)),
                null,
                _ -> true,
                Duration.ZERO);
        preparer.publish(new ClaimPreparer.Published(sync, Map.of(A, "kind=a", B, "kind=b"), contextMiB));
    }

    private static GrantLedger ledger(long usedMiB) {
        List<GrantAnswer.Use> uses = List.of(new GrantAnswer.Use(A, 2048, usedMiB));
        return new GrantLedger("boot")
                .adopt(List.of(new GrantAnswer(
                        "grant",
                        "boot",
                        new PodRef("team", "job", "pod", null),
                        true,
                        null,
                        uses,
                        false,
                        null,
                        null,
                        null,
                        null,
                        null,
                        null)));
    }

    private static GpuSnapshot snapshot() {
        GpuDevice gpu = new GpuDevice(
                0,
                A,
                "T4",
                new GpuDevice.Memory(15_360, 15_000, 0),
                List.of(),
                ComputeMode.DEFAULT,
                FaultReading.NONE,
                Optional.empty());
        return new GpuSnapshot(Optional.of("580.82.07"), List.of(gpu), true, List.of(), List.of(), Map.of());
    }

    private static Claim claim(String namespace, String name, String uid) {
        return Claim.newBuilder()
                .setNamespace(namespace)
                .setName(name)
                .setUid(uid)
                .build();
    }
}
