package dev.berth.operator.eviction;

import java.util.Optional;

/**
 * How far a gang has come with checkpointing together.
 *
 * @param reason why all its pods should leave, if one of them must
 * @param lasting its pods' eviction requests can no longer be cancelled
 * @param checkpointId a checkpoint that a person has asked of one pod, and that all of them get
 * @param signalAt present once all its pods have their requests; see {@link PodRequests#signalAt}
 * @param allSaved the wait for every pod's checkpoint has ended
 */
record GangProgress(
        Optional<EvictionReason> reason,
        boolean lasting,
        Optional<String> checkpointId,
        Optional<Long> signalAt,
        boolean allSaved) {
    /** Its disruption budgets were asked about the whole gang. Asked again for each pod, they could keep half of it. */
    boolean isPastBudgets() {
        return lasting || reason.isPresent();
    }
}
