package dev.berth.operator.scheduler;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Assignment;
import java.util.List;

/**
 * Where each of a workload's pods could go, and who would have to leave for that.
 *
 * @param assignments in the order of the workload's members
 */
record Plan(List<Assignment> assignments, List<Allocation> victims) {
    static Plan of(Assignment assignment) {
        return new Plan(List.of(assignment), assignment.victims());
    }
}
