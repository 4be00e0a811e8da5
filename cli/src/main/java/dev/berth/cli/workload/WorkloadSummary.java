package dev.berth.cli.workload;

import dev.berth.api.WorkloadState;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.text.Line;
import java.util.Set;

/** The state of a workload after a command has changed it. */
record WorkloadSummary(String namespace, String name, WorkloadState state, String reason, String message) {
    static WorkloadSummary of(WorkloadView workload) {
        return new WorkloadSummary(
                workload.namespace(), workload.name(), workload.state(), workload.reason(), workload.message());
    }

    /** Whether the operator has seen the present spec, and has got past the steps that every workload passes in a moment. */
    static boolean settled(WorkloadView workload) {
        return workload.observed() && !Set.of("Pending", "WaitingForAgent").contains(workload.reason());
    }

    Line line() {
        return Line.of(name + " is " + state + ". " + message);
    }
}
