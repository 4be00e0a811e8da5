package dev.berth.operator.planning;

import dev.berth.api.PodRef;
import dev.berth.operator.fit.PodNeeds;
import java.util.Map;
import java.util.Optional;

/**
 * A gated pod with no grant.
 *
 * @param displaceable once running, it could be preempted without regard to any budget
 * @param avoided nodes that it must not try for now, each with the reason
 * @param predecessor the name of a pod that it replaces and that is still on its way out. Until that has gone, room
 *     is kept for it, but it is neither placed nor allowed to preempt
 */
public record Waiter(
        PodRef pod,
        Rank rank,
        Demand demand,
        PodNeeds needs,
        boolean mayPreempt,
        boolean displaceable,
        Map<String, String> avoided,
        Optional<String> predecessor) {
    boolean mayDisplace(Holder holder) {
        return mayPreempt
                && holder.rank().priority() < rank.priority()
                && holder.standing().preemptible();
    }
}
