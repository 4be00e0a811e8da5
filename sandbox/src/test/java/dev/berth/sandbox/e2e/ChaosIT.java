package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.process.CommandResult;
import java.util.List;
import org.junit.jupiter.api.Test;

@IsolatedSuite
class ChaosIT {
    @Test
    void aShortRunMeetsEveryFaultAndLosesNothing() {
        String printed = CommandResult.of(List.of(
                        Install.current().program("berth-sandbox"), "chaos", "--seed=1", "--seconds=8", "--nodes=2"))
                .orThrow();

        assertThat(printed)
                .contains(
                        "kill operator:",
                        "kill agent:",
                        "move leadership:",
                        "freeze leader:",
                        "restart API server:",
                        "force-delete pod:",
                        "drain node:",
                        "clean up pods:",
                        "unmanaged process:",
                        "NVML error:",
                        "Seed 1 passed.");
    }
}
