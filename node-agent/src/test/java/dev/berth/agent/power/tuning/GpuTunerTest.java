package dev.berth.agent.power.tuning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.agent.gpu.GpuSetting;
import dev.berth.agent.gpu.SettingRefusedException;
import dev.berth.agent.host.Journal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GpuTunerTest {
    private static final Map<GpuSetting, Long> LOW =
            Map.of(GpuSetting.GraphicsClock, 500L, GpuSetting.PowerLimit, 180_000L, GpuSetting.PersistenceMode, 1L);

    private final FakePowerDriver gpus = new FakePowerDriver();

    @TempDir
    Path state;

    @Test
    void aCrashAtAnySetterIsMendedByTheNextRun() throws IOException {
        for (int fatal = 1; fatal <= 6; fatal++) {
            int last = gpus.setterCalls.get() + fatal;
            gpus.beforeSetting = _ -> assertThat(gpus.setterCalls.get()).isNotEqualTo(last);
            assertThatThrownBy(() -> {
                        GpuTuner tuner = start();
                        tuner.apply(LOW);
                        tuner.apply(Map.of());
                    })
                    .isInstanceOf(AssertionError.class);

            start().apply(Map.of());
            assertThat(gpus.settings).isEqualTo(gpus.asFound);
        }
    }

    @Test
    void anAdministratorsLimitIsNeverRaised() throws IOException {
        start().apply(Map.of(GpuSetting.PowerLimit, 280_000L));
        assertThat(gpus.setterCalls).hasValue(0);
    }

    @ParameterizedTest
    @CsvSource({"150000, false", "150000, true", "290000, false", "290000, true"})
    void aLimitThatAnAdministratorSetsMeanwhileIsKept(long milliwatts, boolean changedAgain) throws IOException {
        start().apply(LOW);
        gpus.settings.put("a PowerLimit", milliwatts);
        if (changedAgain) {
            start().apply(Map.of(GpuSetting.PowerLimit, 200_000L));
            assertThat(gpus.settings).containsEntry("a PowerLimit", Math.min(milliwatts, 200_000L));
        }
        start().apply(Map.of());

        assertThat(gpus.settings).containsEntry("a PowerLimit", milliwatts);
        assertThat(new Journal(state, "boot").entries()).isEmpty();
    }

    @Test
    void aCrashBetweenTwoOfItsOwnLimitsIsNotTakenForAnAdministratorsChange() throws IOException {
        start().apply(LOW);
        gpus.refusals.put(GpuSetting.PowerLimit, new SettingRefusedException("timeout", false));
        start().apply(Map.of(GpuSetting.PowerLimit, 200_000L));
        gpus.refusals.clear();
        start().apply(Map.of());

        assertThat(gpus.settings).isEqualTo(gpus.asFound);
    }

    @Test
    void aLastingRefusalIsNotAskedAgainAndLeavesNothingToRestore() throws IOException {
        gpus.refusals.put(GpuSetting.GraphicsClock, new SettingRefusedException("no permission", true));
        GpuTuner tuner = start();
        tuner.apply(LOW);
        tuner.apply(LOW);

        assertThat(gpus.setterCalls).hasValue(3);
        assertThat(tuner.refusals().values()).containsExactly("GraphicsClock of a: no permission");
        assertThat(tuner.apply(Map.of())).isEmpty();
    }

    @Test
    void aRestoreThatFailsStaysInTheJournal() throws IOException {
        start().apply(LOW);
        gpus.refusals.put(GpuSetting.PowerLimit, new SettingRefusedException("timeout", false));
        assertThat(start().apply(Map.of())).hasSize(1);
        gpus.refusals.clear();
        start().apply(Map.of());
        assertThat(gpus.settings).isEqualTo(gpus.asFound);
    }

    @Test
    void nothingIsChangedWithoutAJournal() throws IOException {
        Files.createDirectory(state.resolve("journal.draft"));
        assertThatThrownBy(() -> start().apply(LOW)).isInstanceOf(IOException.class);
        assertThat(gpus.setterCalls).hasValue(0);
    }

    private GpuTuner start() {
        return new GpuTuner("a", gpus, new Journal(state, "boot"));
    }
}
