package dev.berth.operator.binding;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.FreezeReport;
import dev.berth.api.FreezeRequest;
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
        Grant grant,
        String node,
        GrantState state,
        Optional<GrantAnswer> answer,
        Instant since,
        boolean podSeen,
        GrantFreeze freeze) {

    /** The agent's report on freezing. */
    public Optional<FreezeReport> report() {
        return answer.map(GrantAnswer::freeze);
    }

    /** Whether the pod has given up its GPU memory, and gets it back only from the scheduler. */
    public boolean frozen() {
        return freeze.request().filter(FreezeRequest::released).isPresent()
                && !isStuck()
                && refusal().isEmpty();
    }

    /** Whether the pod cannot be thawed. */
    public boolean isStuck() {
        return report().filter(report -> report.state() == FreezeReport.State.Stuck)
                .isPresent();
    }

    /** Why the agent has refused the present request to freeze the pod. */
    public Optional<String> refusal() {
        return report().filter(report -> report.state() == FreezeReport.State.Refused
                        && freeze.request().filter(report::answers).isPresent())
                .map(report -> requireNonNullElse(report.message(), ""));
    }

    TrackedGrant withFreeze(GrantFreeze next) {
        return new TrackedGrant(grant, node, state, answer, since, podSeen, next);
    }
    /** Whether it books memory, or is about to. */
    public boolean takesMemory() {
        return state.inForce() || answer.filter(GrantAnswer::accepted).isPresent();
    }

    TrackedGrant withState(GrantState next) {
        return new TrackedGrant(grant, node, next, answer, since, podSeen, freeze);
    }
}
