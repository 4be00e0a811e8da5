package dev.berth.sandbox.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BenchTest {
    @TempDir
    Path folder;

    @Test
    void phaseModeSavesInStallsAndLeavesOtherJobsAlone() {
        PhaseCommand.Result result = PhaseCommand.measure(1, 1);

        assertThat(result.stalls().slowdownPercent()).isBetween(0.01, 1.0);
        assertThat(result.stalls().savingPercent() / result.foresight().savingPercent())
                .isBetween(0.8, 1.0);
        assertThat(result.computeBound().slowdownPercent()).isLessThan(0.2);
        assertThat(result.flipping().slowdownPercent()).isLessThan(0.2);
    }

    @Test
    void adaptiveModeNearsTheBestFixedSettingWithinItsBudget() throws IOException {
        Path file = Files.writeString(folder.resolve("curves.csv"), """
                network,power_limit,time_per_epoch,average_power
                gentle,300,100,300
                gentle,200,104,200
                gentle,100,200,100
                steep,300,100,300
                steep,100,400,100
                """);
        EnergyBenchCommand.Result result = EnergyBenchCommand.measure(PowerCurveFile.read(file), 5, 1);

        assertThat(result.oracleSavingPercent()).isCloseTo(100 * (1 - 104 * 200 / 30_000.0) / 2, within(0.001));
        assertThat(result.savingPercent()).isGreaterThan(0.8 * result.oracleSavingPercent());
        assertThat(result.withinBudgetPercent()).isEqualTo(100);
    }

    @Test
    void aBadValueIsNamedWithItsLine() throws IOException {
        Path file =
                Files.writeString(folder.resolve("curves.csv"), "frequency,time,energy\n1410,1,400\n1395,soon,390\n");
        assertThatThrownBy(() -> PowerCurveFile.read(file)).hasMessageContainingAll("line 3", "time", "soon");
    }
}
