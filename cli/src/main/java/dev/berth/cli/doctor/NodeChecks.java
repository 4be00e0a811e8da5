package dev.berth.cli.doctor;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuFault;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuStatus;
import dev.berth.cli.model.GpuNodeView;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Judges what a node's agent reports. */
final class NodeChecks {
    private NodeChecks() {}

    static CheckResult lease(GpuNodeView node, Optional<JsonNode> lease, String namespace, Instant now) {
        String check = node.name() + " agent";
        return lease.map(each -> Leases.lapse(each, now))
                .orElse(Optional.of("does not exist"))
                .map(lapse -> CheckResult.fail(
                        check,
                        "its Lease " + lapse + ", so the node gets no grants",
                        "kubectl -n " + namespace
                                + " describe pods -l app.kubernetes.io/name=berth-agent --field-selector spec.nodeName="
                                + node.name()))
                .orElseGet(() -> CheckResult.ok(check, "it renews its Lease"));
    }

    static List<CheckResult> status(GpuNodeView node) {
        List<Condition> conditions = node.status().conditions();
        if (conditions.isEmpty()) {
            return List.of(CheckResult.fail(
                    node.name(), "its agent has never reported", "Read the log of the berth-agent pod on that node."));
        }
        List<CheckResult> findings = new ArrayList<>();
        conditions.forEach(condition -> condition(node, condition).ifPresent(findings::add));
        node.status().gpus().stream()
                .filter(gpu -> !gpu.available() && !node.spec().devicePlugin())
                .forEach(gpu -> findings.add(gpu(node, gpu)));
        return findings;
    }

    private static Optional<CheckResult> condition(GpuNodeView node, Condition condition) {
        String check = node.name() + " " + condition.getType();
        String message = requireNonNullElse(condition.getMessage(), "");
        boolean ready = condition.getType().equals(GpuNodeStatus.READY);
        if ("True".equals(condition.getStatus())) {
            return Optional.of(CheckResult.ok(check, message));
        }
        // Freezing is optional, so only a trial that has failed deserves a warning.
        if (condition.getType().equals(GpuNodeStatus.FREEZE_PROVEN) && !"CheckFailed".equals(condition.getReason())) {
            return Optional.empty();
        }
        String detail = condition.getReason() + ": " + message;
        return Optional.of(
                ready
                        ? CheckResult.fail(
                                check,
                                detail,
                                "Check that nvidia-smi works on the node, and that the agent's pod gets NVIDIA's runtime and libraries.")
                        : new CheckResult(CheckResult.Level.warn, check, detail, null));
    }

    private static CheckResult gpu(GpuNodeView node, GpuStatus gpu) {
        String check = node.name() + " GPU " + gpu.index();
        String reason = requireNonNullElse(gpu.reason(), "no reason given");
        String which = node.name() + " " + gpu.index();
        GpuFault fault = gpu.fault();
        if (fault != null) {
            return CheckResult.fail(check, reason, fault.action().advice(gpu.uuid()));
        }
        if (gpu.reasonCode().equals(Optional.of("cordoned"))) {
            return CheckResult.warn(check, reason, "kubectl berth gpu uncordon " + which);
        }
        if (gpu.reasonCode().equals(Optional.of("unmanaged"))) {
            return CheckResult.warn(
                    check, reason, "End those processes, or accept them: kubectl berth gpu ignore " + which + " PID");
        }
        return CheckResult.fail(
                check,
                reason,
                "Berth's manual explains each reason; nvidia-smi -q and dmesg on the node give the driver's side.");
    }
}
