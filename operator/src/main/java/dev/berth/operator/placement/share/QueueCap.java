package dev.berth.operator.placement.share;

import java.util.ArrayList;
import java.util.List;

/**
 * A bound on what a queue may take.
 *
 * @param onUnreclaimable it is the queue's guarantee, which bounds only the work that cannot be reclaimed. Otherwise it is its limit
 */
public record QueueCap(QueueAccount account, boolean onUnreclaimable) {
    /** The caps that apply to new work in this leaf. */
    static List<QueueCap> over(QueueNode leaf, boolean reclaimable) {
        List<QueueCap> caps = new ArrayList<>();
        for (QueueNode queue : leaf.path()) {
            for (QueueAccount account : queue.accounts()) {
                if (account.limit().isPresent()) {
                    caps.add(new QueueCap(account, false));
                }
                if (!reclaimable && account.statesGuarantee()) {
                    caps.add(new QueueCap(account, true));
                }
            }
        }
        return caps;
    }

    public long amount() {
        return onUnreclaimable ? account.guarantee() : account.limit().orElseThrow();
    }

    /** What is left once the pods that are leaving have gone. */
    public long roomLater() {
        return amount() - (onUnreclaimable ? account.unreclaimable() : account.later());
    }

    long roomNow() {
        return onUnreclaimable ? roomLater() : Math.min(roomLater(), amount() - account.now());
    }

    /** What the end of this allocation would give back. */
    public long freedBy(Charge charge, Shares shares) {
        boolean counted = !(onUnreclaimable && charge.reclaimable())
                && shares.leaf(charge.queue()).path().stream()
                        .anyMatch(queue -> queue.accounts().contains(account));
        return counted ? account.partOf(charge) : 0;
    }
}
