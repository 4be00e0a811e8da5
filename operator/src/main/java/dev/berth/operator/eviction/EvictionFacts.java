package dev.berth.operator.eviction;

import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.GrantAnswer;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.workload.ExitVerdict;
import java.util.Optional;

/**
 * All that decides a pod's next step.
 *
 * @param reason why the operator wants the pod to leave
 * @param checkpointWanted the ID of a checkpoint that a person has asked for
 * @param recreated something will create the pod again
 * @param noted its GpuWorkload has stored why it leaves, or has had its time to
 * @param unpatchable a request could not be stored on it
 * @param gang present if it checkpoints together with other pods
 */
record EvictionFacts(
        GpuPod pod,
        Optional<EvictionReason> reason,
        Optional<GrantAnswer> answer,
        Optional<String> checkpointWanted,
        ExitVerdict verdict,
        boolean agentUnresponsive,
        boolean recreated,
        boolean noted,
        boolean unpatchable,
        Optional<GangProgress> gang) {

    Optional<Alarm> alarm() {
        return answer.map(GrantAnswer::alarm);
    }

    /** The agent's report on the request with this ID. */
    Optional<CheckpointReport> report(String id) {
        return answer.flatMap(given -> given.reportOn(id));
    }
}
