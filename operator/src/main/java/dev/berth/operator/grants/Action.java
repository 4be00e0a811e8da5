package dev.berth.operator.grants;

import dev.berth.api.Displacement;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.Pin;
import dev.berth.api.PodRef;
import dev.berth.operator.state.GpuNodeRecord;
import dev.berth.operator.state.NodeRecord;
import dev.berth.operator.state.PodRecord;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** A write that a round calls for. */
public sealed interface Action {
    /** What it writes to. After a failure, that object is left alone for a moment. */
    String target();

    sealed interface OnPod extends Action {
        PodRecord pod();

        @Override
        default String target() {
            return "pod " + pod().ref().qualifiedName();
        }
    }

    /** Lifts the gate under an accepted grant. */
    record PinPod(PodRecord pod, Pin pin, List<GpuStatus> cards) implements OnPod {}

    /** Makes the pod's proposed grants void. */
    record Withdraw(PodRecord pod, String why) implements OnPod {}

    /** Writes the record on which the agent sends the checkpoint signal. */
    record Ask(PodRecord pod, Displacement record) implements OnPod {}

    /** Asks all of one newcomer's victims, or none if a dry run shows that any of them could not be evicted. */
    record Preempt(PodRef newcomer, List<Ask> victims) implements Action {
        @Override
        public String target() {
            return "the victims of " + newcomer.qualifiedName();
        }
    }

    /** Marks the record as cancelled. */
    record CallOff(PodRecord pod, Displacement record) implements OnPod {}

    /** Clears a cancelled record. */
    record Spare(PodRecord pod) implements OnPod {}

    /** Ends the pod; by eviction where disruption budgets have a say. */
    record Remove(PodRecord pod, Duration grace, boolean byEviction, String why) implements OnPod {}

    /**
     * Writes a GpuNode's spec, creating the object if it was not seen.
     *
     * @param missing pods whose grants are dropped only because the cache lacks them, to be looked up first
     * @param restored pods whose grants are put back, to be looked up first
     * @param refused answers whose grants are dropped
     */
    record WriteNode(
            NodeRecord node,
            Optional<GpuNodeRecord> seen,
            GpuNodeSpec spec,
            List<PodRef> missing,
            List<PodRef> restored,
            List<GrantAnswer> refused)
            implements Action {
        @Override
        public String target() {
            return "GpuNode " + node.facts().name();
        }
    }

    record DeleteNode(GpuNodeRecord seen) implements Action {
        @Override
        public String target() {
            return "GpuNode " + seen.name();
        }
    }
}
