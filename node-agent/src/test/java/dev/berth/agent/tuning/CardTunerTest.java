package dev.berth.agent.tuning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.agent.gpu.Knob;
import dev.berth.agent.gpu.SettingRefused;
import dev.berth.agent.journal.Journal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CardTunerTest {
    private static final Map<Knob, Long> LOW =
            Map.of(Knob.GraphicsClock, 500L, Knob.PowerLimit, 180_000L, Knob.PersistenceMode, 1L);

    private final FakeCards cards = new FakeCards();

    @TempDir
    Path state;

    @Test
    void aCrashAtAnySetterIsMendedByTheNextRun() throws IOException {
        for (int fatal = 1; fatal <= 6; fatal++) {
            int last = cards.setterCalls.get() + fatal;
            cards.beforeSetting = _ -> assertThat(cards.setterCalls.get()).isNotEqualTo(last);
            assertThatThrownBy(() -> {
                        CardTuner tuner = start();
                        tuner.apply(LOW);
                        tuner.apply(Map.of());
                    })
                    .isInstanceOf(AssertionError.class);

            start().apply(Map.of());
            assertThat(cards.settings).isEqualTo(cards.asFound);
        }
    }

    @Test
    void anAdministratorsLimitIsNeverRaised() throws IOException {
        start().apply(Map.of(Knob.PowerLimit, 280_000L));
        assertThat(cards.setterCalls).hasValue(0);
    }

    @ParameterizedTest
    @CsvSource({"150000, false", "150000, true", "290000, false", "290000, true"})
    void aLimitThatAnAdministratorSetsMeanwhileIsKept(long milliwatts, boolean changedAgain) throws IOException {
        start().apply(LOW);
        cards.settings.put("a PowerLimit", milliwatts);
        if (changedAgain) {
            start().apply(Map.of(Knob.PowerLimit, 200_000L));
            assertThat(cards.settings).containsEntry("a PowerLimit", Math.min(milliwatts, 200_000L));
        }
        start().apply(Map.of());

        assertThat(cards.settings).containsEntry("a PowerLimit", milliwatts);
        assertThat(new Journal(state, "boot").entries()).isEmpty();
    }

    @Test
    void aCrashBetweenTwoOfItsOwnLimitsIsNotTakenForAnAdministratorsChange() throws IOException {
        start().apply(LOW);
        cards.refusals.put(Knob.PowerLimit, new SettingRefused("timeout", false));
        start().apply(Map.of(Knob.PowerLimit, 200_000L));
        cards.refusals.clear();
        start().apply(Map.of());

        assertThat(cards.settings).isEqualTo(cards.asFound);
    }

    @Test
    void aLastingRefusalIsNotAskedAgainAndLeavesNothingToRestore() throws IOException {
        cards.refusals.put(Knob.GraphicsClock, new SettingRefused("no permission", true));
        CardTuner tuner = start();
        tuner.apply(LOW);
        tuner.apply(LOW);

        assertThat(cards.setterCalls).hasValue(3);
        assertThat(tuner.refusals().values()).containsExactly("GraphicsClock of a: no permission");
        assertThat(tuner.apply(Map.of())).isEmpty();
    }

    @Test
    void aRestoreThatFailsStaysInTheJournal() throws IOException {
        start().apply(LOW);
        cards.refusals.put(Knob.PowerLimit, new SettingRefused("timeout", false));
        assertThat(start().apply(Map.of())).hasSize(1);
        cards.refusals.clear();
        start().apply(Map.of());
        assertThat(cards.settings).isEqualTo(cards.asFound);
    }

    @Test
    void nothingIsChangedWithoutAJournal() throws IOException {
        Files.createDirectory(state.resolve("journal.draft"));
        assertThatThrownBy(() -> start().apply(LOW)).isInstanceOf(IOException.class);
        assertThat(cards.setterCalls).hasValue(0);
    }

    private CardTuner start() {
        return new CardTuner("a", cards, new Journal(state, "boot"));
    }
}
