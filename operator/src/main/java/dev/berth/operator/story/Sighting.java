package dev.berth.operator.story;

import dev.berth.api.Displacement;
import dev.berth.api.GrantAnswer;
import dev.berth.api.Pin;
import dev.berth.api.WorkloadState;
import dev.berth.operator.planning.Verdict;
import dev.berth.operator.planning.WaitReason;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.PodRecord;
import java.util.Optional;

/**
 * A workload's pod, with what the planner and the agent say of it.
 *
 * @param waiting why it is still gated
 */
public record Sighting(PodRecord pod, Optional<Verdict.Wait> waiting, Optional<GrantAnswer> answer) {
    /** Puts into words where a pod stands that has not been displaced for good. */
    void describe(Draft draft) {
        BerthPod berth = pod.berth().orElseThrow();
        Optional<Displacement> asked = pod.displacement().filter(record -> !record.cancelled());
        String node = pod.pin().map(Pin::node).orElse("");
        if (pod.phase() == PodRecord.Phase.Succeeded) {
            draft.say(WorkloadState.Succeeded, "Completed", "The pod has finished.");
        } else if (pod.phase() == PodRecord.Phase.Failed) {
            draft.say(
                    WorkloadState.Failed, "PodFailed", berth.health().trouble().orElse("The pod has failed."));
        } else if (pod.gated()) {
            waiting.ifPresent(wait -> queued(draft, wait));
        } else if (asked.isPresent() && pod.phase() == PodRecord.Phase.Running) {
            draft.say(
                    WorkloadState.Checkpointing,
                    asked.get().cause().name(),
                    asked.get().detail());
        } else if (pod.phase() == PodRecord.Phase.Running) {
            draft.say(
                    WorkloadState.Running,
                    pod.live() ? "Running" : "Terminating",
                    berth.health().trouble().orElse("The pod " + pod.ref().name() + " runs on " + node + "."));
        } else if (pod.boundTo().isEmpty() && berth.health().unschedulable().isPresent()) {
            draft.say(
                    WorkloadState.Admitted,
                    "Unschedulable",
                    "It holds a grant on " + node + " and can run nowhere else, but the scheduler says: "
                            + berth.health().unschedulable().get());
        } else if (pod.boundTo().isEmpty()) {
            draft.say(
                    WorkloadState.Admitted,
                    "Starting",
                    "The pod " + pod.ref().name() + " has its grant on " + node
                            + ", and waits for its scheduler to bind it.");
        } else {
            draft.say(
                    WorkloadState.Admitted,
                    "Starting",
                    berth.health().trouble().orElse("The pod " + pod.ref().name() + " is starting on " + node + "."));
        }
    }

    private static void queued(Draft draft, Verdict.Wait wait) {
        if (wait.reason() == WaitReason.NoCardFits) {
            draft.say(WorkloadState.Rejected, wait.reason().name(), wait.message());
        } else {
            draft.sayQueued(wait.reason().name(), wait.message());
        }
    }
}
