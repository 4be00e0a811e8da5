package dev.berth.cli.doctor;

import static dev.berth.cli.Samples.json;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.Samples;
import dev.berth.cli.doctor.CheckResult.Level;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class ChecksTest {
    private static final Instant NOW = Instant.parse("2026-01-01T00:01:00Z");

    @Test
    void aBrokenInstallFailsEachCheck() {
        assertThat(List.of(
                        InstallChecks.crds(Set.of("gpuworkloads")),
                        InstallChecks.webhooks("w", Optional.empty()),
                        InstallChecks.webhooks("w", Optional.of(json("{'webhooks': [{'clientConfig': {}}]}"))),
                        InstallChecks.gated(json("{'spec': {'schedulingGates': [{'name': 'kueue'}]}}")),
                        InstallChecks.agents(Optional.empty()),
                        InstallChecks.agents(Optional.of(json("{'status': {'desiredNumberScheduled': 0}}"))),
                        InstallChecks.agents(
                                Optional.of(json("{'status': {'desiredNumberScheduled': 2, 'numberReady': 1}}"))),
                        InstallChecks.operator(lease(59), "ns", NOW),
                        NodeChecks.lease(Samples.node("", ""), Optional.empty(), "ns", NOW)))
                .allMatch(finding -> finding.level() == Level.fail && finding.mend() != null);
        assertThat(InstallChecks.operator(lease(61), "ns", NOW).level()).isEqualTo(Level.ok);
    }

    @Test
    void aPolicyCountsOnlyWhenItIsBoundToDeny() {
        Function<String, String> detail = action -> InstallChecks.policies(
                        List.of(json("{'metadata': {'name': 'berth-pod-gate'}}")),
                        List.of(json(
                                "{'spec': {'policyName': 'berth-pod-gate', 'validationActions': ['" + action + "']}}")))
                .detail();
        assertThat(detail.apply("Deny"))
                .contains("berth-pod-guard", "berth-pod-claim")
                .doesNotContain("berth-pod-gate");
        assertThat(detail.apply("Warn")).contains("berth-pod-gate");
    }

    @Test
    void eachMistakeOnANamespaceIsAWarning() {
        JsonNode good = json("{'metadata': {'name': 'good', 'annotations': {'berth.dev/vram-quota': '80Gi'}}}");
        JsonNode bad = json("""
                {'metadata': {'name': 'bad', 'labels': {'berth.dev/adopt': 'yes'},
                  'annotations': {'berth.dev/vram-qouta': '80Gi', 'berth.dev/max-priority': 'high'}}}""");

        assertThat(NamespaceChecks.settings(List.of(good)))
                .extracting(CheckResult::level)
                .containsExactly(Level.ok);
        assertThat(NamespaceChecks.settings(List.of(good, bad)))
                .hasSize(3)
                .allMatch(finding ->
                        finding.level() == Level.warn && finding.check().equals("namespace bad"));
    }

    @Test
    void aCordonWarnsAndAFaultFails() {
        assertThat(gpu("cordoned"))
                .isEqualTo(CheckResult.warn("n GPU 1", "cordoned", "kubectl berth gpu uncordon n 1"));
        assertThat(gpu("fatal_xid(79)").level()).isEqualTo(Level.fail);
    }

    @Test
    void aGpuThatNeedsAResetGetsTheCommand() {
        var node = Samples.node("", "'available': false, 'reason': 'reset_required', 'fault': {'action': 'Reset'}");

        assertThat(NodeChecks.status(node).getLast().toString()).contains("nvidia-smi --gpu-reset -i ");
    }

    @Test
    void theCanaryIsJudgedByItsEndOrByWhatKeepsItFromStarting() {
        assertThat(canary("{'terminated': {'exitCode': 0}}", "R")).contains(Level.ok);
        assertThat(canary("{'terminated': {'exitCode': 1}}", "R")).contains(Level.fail);
        assertThat(canary("{'waiting': {'reason': 'ImagePullBackOff'}}", "R")).contains(Level.fail);
        assertThat(canary("{'waiting': {'reason': 'ContainerCreating'}}", "R")).isEmpty();
        assertThat(canary("{}", "InsufficientVram")).contains(Level.skip);
    }

    private static Optional<Level> canary(String state, String reason) {
        return Canary.result(
                        "n",
                        Optional.of(json("{'status': {'containerStatuses': [{'state': " + state + "}]}}")),
                        Optional.of(Samples.workload("c", "Queued", 0, "'reason': '" + reason + "'")))
                .map(CheckResult::level);
    }

    private static CheckResult gpu(String reason) {
        return NodeChecks.status(Samples.node("", "'available': false, 'reason': '" + reason + "'"))
                .getLast();
    }

    private static Optional<JsonNode> lease(int seconds) {
        return Optional.of(json(
                "{'spec': {'holderIdentity': 'a', 'renewTime': '2026-01-01T00:00:00.000000Z', 'leaseDurationSeconds': "
                        + seconds + "}}"));
    }
}
