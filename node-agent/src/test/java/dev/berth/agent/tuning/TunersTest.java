package dev.berth.agent.tuning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.agent.cpu.CpuFrequency;
import dev.berth.agent.journal.Journal;
import dev.berth.agent.power.CardSetting;
import dev.berth.agent.power.Plan;
import dev.berth.api.MlPhase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TunersTest {
    private static final Plan.CardPlan LOW = new Plan.CardPlan(
            MlPhase.Idle, new CardSetting(OptionalInt.of(500), OptionalInt.empty(), OptionalInt.empty()));
    private static final Plan BOTH_LOW = new Plan(Map.of("a", LOW, "b", LOW), Map.of(), true);

    private final FakeCards cards = new FakeCards();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @TempDir
    Path state;

    @Test
    void aSetterThatHangsHoldsUpNobodyElseAndIsUndoneWhenItReturns() {
        CompletableFuture<Void> hang = new CompletableFuture<>();
        cards.beforeSetting =
                uuid -> Optional.of(hang).filter(_ -> uuid.equals("a")).ifPresent(CompletableFuture::join);
        Tuners tuners = start();
        tuners.follow(BOTH_LOW, false, Duration.ZERO);

        await().untilAsserted(() -> assertThat(tuners.follow(BOTH_LOW, false, Duration.ofSeconds(6)))
                .extracting(Trouble::reason)
                .containsExactly(Trouble.Reason.SettingHangs));
        assertThat(cards.settings).containsEntry("b GraphicsClock", 500L);

        hang.complete(null);
        await().until(() ->
                tuners.follow(Tuners.AS_FOUND, false, Duration.ofSeconds(7)).isEmpty() && tuners.settled());
        assertThat(cards.settings).isEqualTo(cards.asFound);
    }

    @Test
    void aDamagedJournalStopsAllChangesUntilItIsDeleted() throws IOException {
        Files.writeString(state.resolve("journal.json"), "{\"version\":");
        Tuners tuners = start();
        assertThat(tuners.follow(BOTH_LOW, true, Duration.ZERO))
                .extracting(Trouble::reason)
                .containsExactly(Trouble.Reason.JournalUnusable);
        assertThat(cards.setterCalls).hasValue(0);

        Files.delete(state.resolve("journal.json"));
        assertThat(tuners.follow(BOTH_LOW, true, Duration.ZERO)).isEmpty();
        await().until(() -> cards.setterCalls.get() == 4);
    }

    @AfterEach
    void stop() {
        threads.close();
    }

    private Tuners start() {
        Journal journal = new Journal(state, "boot");
        return new Tuners(cards, journal, new CpuFrequency(state, journal), threads);
    }
}
