package dev.berth.cli.doctor;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuFault;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuStatus;
import dev.berth.cli.model.Machine;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Judges what a node's agent reports. */
final class NodeChecks {
    private NodeChecks() {}

    static Finding lease(Machine machine, Optional<JsonNode> lease, String namespace, Instant now) {
        String check = machine.name() + " agent";
        return lease.map(each -> Leases.lapse(each, now))
                .orElse(Optional.of("does not exist"))
                .map(lapse -> Finding.fail(
                        check,
                        "its Lease " + lapse + ", so the node gets no grants",
                        "kubectl -n " + namespace
                                + " describe pods -l app.kubernetes.io/name=berth-agent --field-selector spec.nodeName="
                                + machine.name()))
                .orElseGet(() -> Finding.ok(check, "it renews its Lease"));
    }

    static List<Finding> status(Machine machine) {
        List<Condition> conditions = machine.status().conditions();
        if (conditions.isEmpty()) {
            return List.of(Finding.fail(
                    machine.name(),
                    "its agent has never reported",
                    "Read the log of the berth-agent pod on that node."));
        }
        List<Finding> findings = new ArrayList<>();
        conditions.forEach(condition -> condition(machine, condition).ifPresent(findings::add));
        machine.status().gpus().stream()
                .filter(card -> !card.available() && !machine.spec().devicePlugin())
                .forEach(card -> findings.add(card(machine, card)));
        return findings;
    }

    private static Optional<Finding> condition(Machine machine, Condition condition) {
        String check = machine.name() + " " + condition.getType();
        String message = requireNonNullElse(condition.getMessage(), "");
        boolean ready = condition.getType().equals(GpuNodeStatus.READY);
        if ("True".equals(condition.getStatus())) {
            return Optional.of(Finding.ok(check, message));
        }
        String detail = condition.getReason() + ": " + message;
        return Optional.of(
                ready
                        ? Finding.fail(
                                check,
                                detail,
                                "Check that nvidia-smi works on the node, and that the agent's pod gets NVIDIA's runtime and libraries.")
                        : new Finding(Finding.Level.warn, check, detail, null));
    }

    private static Finding card(Machine machine, GpuStatus card) {
        String check = machine.name() + " GPU " + card.index();
        String reason = requireNonNullElse(card.reason(), "no reason given");
        String which = machine.name() + " " + card.index();
        GpuFault fault = card.fault();
        if (fault != null) {
            return Finding.fail(check, reason, fault.action().advice(card.uuid()));
        }
        if (reason.startsWith("cordoned")) {
            return Finding.warn(check, reason, "kubectl berth gpu uncordon " + which);
        }
        if (reason.startsWith("unmanaged")) {
            return Finding.warn(
                    check, reason, "End those processes, or accept them: kubectl berth gpu ignore " + which + " PID");
        }
        return Finding.fail(
                check,
                reason,
                "Berth's manual explains each reason; nvidia-smi -q and dmesg on the node give the driver's side.");
    }
}
