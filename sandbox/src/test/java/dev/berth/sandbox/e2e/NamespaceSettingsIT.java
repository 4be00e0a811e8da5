package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.sandbox.process.CommandResult;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** NamespaceKeyTest has every kind of mistake. */
@Execution(ExecutionMode.CONCURRENT)
class NamespaceSettingsIT {
    @Test
    void aMistakeOnANamespaceIsRefusedWhenItIsWritten() {
        try (Team team = SharedSandbox.team(0)) {
            assertRefused(
                    team.kubectl(
                            "annotate",
                            "namespace",
                            team.name(),
                            "berth.dev/vram-quota=80GB",
                            "berth.dev/max-priority=high"),
                    "80Gi",
                    "berth.dev/max-priority");
            assertRefused(team.kubectl("label", "namespace", team.name(), "berth.dev/adopt=True"), "berth.dev/adopt");
            assertRefused(team.sandbox().apply("""
                    apiVersion: v1
                    kind: Namespace
                    metadata: {name: mistyped, annotations: {berth.dev/vram-qouta: 80Gi}}
                    """), "berth.dev/vram-quota");
        }
    }

    private static void assertRefused(CommandResult outcome, String... words) {
        assertThat(outcome.exitCode()).isNotZero();
        assertThat(outcome.output()).contains("namespaces.berth.dev").contains(words);
    }
}
