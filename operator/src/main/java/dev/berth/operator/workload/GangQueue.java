package dev.berth.operator.workload;

import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.queue.WaitStatus;
import java.util.Optional;

/** Takes the gated pods that belong to gangs, and queues them together. */
public interface GangQueue {
    /** Nothing but its gang keeps this pod out of the queue. */
    void offer(String gangKey, PendingWorkload member);

    /** The pod cannot be queued any more. It may be any pod. */
    void withdraw(String podUid);

    Optional<WaitStatus> whyWaiting(String podUid);
}
