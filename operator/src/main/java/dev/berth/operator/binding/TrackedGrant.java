package dev.berth.operator.binding;

import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import java.time.Instant;
import java.util.Optional;

/**
 * A grant that is known from the spec, from the agent's ledger, from a pod's pin, or from a decision that is not
 * written yet.
 *
 * @param since when this operator first knew of it
 * @param podSeen false while the cache has never had its pod, which may be because the cache is behind
 */
public record TrackedGrant(
        Grant grant, String node, GrantState state, Optional<GrantAnswer> answer, Instant since, boolean podSeen) {
    /** Whether it books memory, or is about to. */
    public boolean takesMemory() {
        return state.inForce() || answer.filter(GrantAnswer::accepted).isPresent();
    }

    TrackedGrant withState(GrantState next) {
        return new TrackedGrant(grant, node, next, answer, since, podSeen);
    }
}
