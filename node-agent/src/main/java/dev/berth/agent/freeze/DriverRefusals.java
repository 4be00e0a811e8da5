package dev.berth.agent.freeze;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.host.HostProcesses;
import dev.berth.agent.host.ProcessId;
import dev.berth.api.DisruptionCause;
import dev.berth.api.FreezeReport;
import dev.berth.api.FreezeRequest;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Remembers the processes that the driver has failed to freeze. Each attempt stalls them, and can leave them broken. */
final class DriverRefusals {
    private record Refusal(FreezeProblem problem, List<ProcessId> processes) {}

    private final HostProcesses host;
    private final Map<String, Refusal> byGrant = new HashMap<>();

    DriverRefusals(HostProcesses host) {
        this.host = host;
    }

    void note(String grantId, FreezeReport report, List<ProcessId> processes) {
        FreezeReport.Reason reason = report.reason();
        if (report.state() == FreezeReport.State.Frozen) {
            byGrant.remove(grantId);
        } else if (report.state() == FreezeReport.State.Refused
                && !processes.isEmpty()
                && (reason == FreezeReport.Reason.DriverError || reason == FreezeReport.Reason.Timeout)) {
            byGrant.putIfAbsent(
                    grantId,
                    new Refusal(new FreezeProblem(reason, requireNonNullElse(report.message(), "")), processes));
        }
    }

    /** Forgets a refusal once any of its processes has ended, because that one may have been the cause. */
    void forgetEnded() {
        byGrant.values().removeIf(refusal -> !refusal.processes.stream().allMatch(host::isRunning));
    }

    /** A suspension is a person's request and is not repeated, so the driver is asked again for it. */
    Optional<FreezeProblem> find(FreezeRequest request) {
        return Optional.ofNullable(byGrant.get(request.grantId()))
                .filter(_ -> request.cause() != DisruptionCause.Suspended)
                .map(Refusal::problem);
    }
}
