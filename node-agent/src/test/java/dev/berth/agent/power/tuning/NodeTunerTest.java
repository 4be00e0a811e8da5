package dev.berth.agent.power.tuning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.agent.host.HostSettings;
import dev.berth.agent.host.Journal;
import dev.berth.agent.power.plan.PowerCeilings;
import dev.berth.agent.power.plan.PowerPlan;
import dev.berth.api.MlPhase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NodeTunerTest {
    private static final PowerPlan.GpuPlan LOW = new PowerPlan.GpuPlan(
            MlPhase.Idle, new PowerCeilings(OptionalInt.of(500), OptionalInt.empty(), OptionalInt.empty()));
    private static final PowerPlan BOTH_LOW = new PowerPlan(Map.of("a", LOW, "b", LOW), Map.of(), true);

    private final FakePowerDriver gpus = new FakePowerDriver();

    @TempDir
    Path state;

    @Test
    void aSetterThatHangsHoldsUpNobodyElseAndIsUndoneWhenItReturns() {
        CompletableFuture<Void> hang = new CompletableFuture<>();
        gpus.beforeSetting =
                uuid -> Optional.of(hang).filter(_ -> uuid.equals("a")).ifPresent(CompletableFuture::join);
        NodeTuner tuners = start();
        tuners.follow(BOTH_LOW, false, Duration.ZERO);

        await().untilAsserted(() -> assertThat(tuners.follow(BOTH_LOW, false, Duration.ofSeconds(6)))
                .extracting(TuningError::reason)
                .containsExactly(TuningError.Reason.SettingHangs));
        assertThat(gpus.settings).containsEntry("b GraphicsClock", 500L);

        hang.complete(null);
        await().until(() ->
                tuners.follow(NodeTuner.AS_FOUND, false, Duration.ofSeconds(7)).isEmpty() && tuners.settled());
        assertThat(gpus.settings).isEqualTo(gpus.asFound);
    }

    @Test
    void aDamagedJournalStopsAllChangesUntilItIsDeleted() throws IOException {
        Files.writeString(state.resolve("journal.json"), "{\"version\":");
        NodeTuner tuners = start();
        assertThat(tuners.follow(BOTH_LOW, true, Duration.ZERO))
                .extracting(TuningError::reason)
                .containsExactly(TuningError.Reason.JournalUnusable);
        assertThat(gpus.setterCalls).hasValue(0);

        Files.delete(state.resolve("journal.json"));
        assertThat(tuners.follow(BOTH_LOW, true, Duration.ZERO)).isEmpty();
        await().until(() -> gpus.setterCalls.get() == 4);
    }

    private NodeTuner start() {
        Journal journal = new Journal(state, "boot");
        return new NodeTuner(gpus, new HostSettings(state, journal));
    }
}
