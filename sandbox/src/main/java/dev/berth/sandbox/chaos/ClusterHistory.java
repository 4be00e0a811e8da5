package dev.berth.sandbox.chaos;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What the API server showed during a run, and what the faults did. Times are on the monotonic clock of the jobs' records.
 *
 * @param completedNs by task, when its GpuWorkload was first seen Succeeded or its Job Complete
 * @param succeededPods by name, the pods that were seen in the phase Succeeded
 * @param removedNs by name, when a fault last tried to delete or evict each pod
 * @param forceDeleted the tasks that have had a pod deleted by force
 * @param evicted the tasks that have had an unfinished pod evicted by a drain
 */
record ClusterHistory(
        Map<String, Long> completedNs,
        Map<String, SucceededPod> succeededPods,
        Map<String, Long> removedNs,
        Set<String> forceDeleted,
        Set<String> evicted,
        List<Outage> outages) {
    /**
     * A pod as it was when it was first seen Succeeded.
     *
     * @param askedToLeave it had an eviction request or a deletion timestamp
     * @param checkpointRequestedNs when the checkpoint request that it still had was first seen
     */
    record SucceededPod(String node, boolean askedToLeave, Optional<Long> checkpointRequestedNs) {}
}
