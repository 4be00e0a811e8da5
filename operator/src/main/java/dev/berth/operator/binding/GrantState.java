package dev.berth.operator.binding;

import java.time.Instant;

/** Where a grant stands, and when it is next looked at if nothing happens. */
public sealed interface GrantState {
    /** The time-out of a state that lasts until the pod or the agent changes. */
    Instant NEVER = Instant.MAX;

    Instant until();

    /** The agent has not answered yet. At the time-out the grant is withdrawn. */
    record Proposed(Instant until) implements GrantState {}

    /** The agent has accepted, and the rest of the pod's gang has yet to be accepted. The gang has the time-out. */
    record AwaitingGang() implements GrantState {
        @Override
        public Instant until() {
            return NEVER;
        }
    }

    /** The agent has accepted, and the pod is being ungated. At the time-out the grant is withdrawn. */
    record Accepted(Instant until) implements GrantState {}

    /**
     * The pod's epoch is being raised, so that no late patch can start it. At the time-out the grant is released anyway,
     * because the API server has by then dropped any such patch.
     */
    record Withdrawing(Instant until, String why) implements GrantState {}

    /** The pod is ungated, and waits to be bound. At the time-out it counts as unbindable. */
    record Ungated(Instant until, boolean refusedByScheduler) implements GrantState {}

    /** The pod was not bound in time. It is replaced if it can be, and otherwise reports the reason. */
    record Unbindable() implements GrantState {
        @Override
        public Instant until() {
            return NEVER;
        }
    }

    /** The pod is on its node. It has a time-out only if it is being deleted with a long grace. */
    record Bound(Instant until) implements GrantState {}

    /** The pod is being evicted or deleted, and others may count on its memory until the time-out. */
    record Leaving(Instant until) implements GrantState {}

    /** The pod needs the grant no more. Others may count on its memory, which the agent frees, until the time-out. */
    record Releasing(Instant until) implements GrantState {}

    /** The memory has not come free in time. It stays booked, and others try elsewhere. */
    record Stuck(boolean podEnded) implements GrantState {
        @Override
        public Instant until() {
            return NEVER;
        }
    }

    /** Whether the grant belongs in the GpuNode's spec. */
    default boolean inForce() {
        return !(this instanceof Releasing || (this instanceof Stuck stuck && stuck.podEnded));
    }
}
