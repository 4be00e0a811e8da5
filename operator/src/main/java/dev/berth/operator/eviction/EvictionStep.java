package dev.berth.operator.eviction;

import dev.berth.api.CheckpointRequest;
import dev.berth.api.EvictionRequest;
import dev.berth.api.PodRequests;
import java.time.Duration;
import java.time.Instant;

/** The next thing to do about a pod's checkpoint or eviction. */
sealed interface EvictionStep {
    EvictionStep NOTHING = new Nothing();

    record Nothing() implements EvictionStep {}

    /** Look again at this time, unless something happens sooner. */
    record WaitUntil(Instant time) implements EvictionStep {}

    /** Store this request on the pod, so that the agent sends the signal. */
    record RequestCheckpoint(CheckpointRequest request) implements EvictionStep {}

    record RequestEviction(EvictionRequest request) implements EvictionStep {}

    /** Let the agent send the signal for a request that was held. */
    record Release(PodRequests released) implements EvictionStep {}

    /** The pod is ready to be evicted, and the rest of its gang is not. */
    record AwaitGang(Instant until) implements EvictionStep {}

    /** Send no signal for this request any more. The pod stays. */
    record Close(CheckpointRequest closed) implements EvictionStep {}

    /** Remove the request, so that the pod's exit has its usual meaning again. */
    record Clear() implements EvictionStep {}

    /** Take the grant of a pod that is still gated. */
    record Withdraw() implements EvictionStep {}

    /** End the pod through the eviction API, which honours disruption budgets. */
    record Evict(Duration grace, String why) implements EvictionStep {}

    record Delete(Duration grace, String why) implements EvictionStep {}
}
