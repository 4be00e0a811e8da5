package dev.berth.operator.planning;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Why each shape of waiter has no spot. Finding that out takes a look at every node, so in a large cluster with many
 * shapes the plans take them in turn, and repeat the last answer for the rest. No decision rests on these.
 */
final class Refusals {
    static final int NODE_VISITS_PER_PLAN = 5000;

    record Refusal(Verdict.Wait inFull, Verdict.Wait inShort) {}

    private static final Verdict.Wait UNEXPLAINED = new Verdict.Wait(WaitReason.Pending, "Waits for its turn.");

    private final Set<Object> hadTheirTurn = new HashSet<>();
    private Map<Object, Refusal> latest = new HashMap<>();
    private Map<Object, Refusal> before = Map.of();
    private int visitsLeft = NODE_VISITS_PER_PLAN;

    void beginPlan() {
        if (visitsLeft > 0) {
            hadTheirTurn.clear();
        }
        hadTheirTurn.retainAll(latest.keySet());
        before = latest;
        latest = new HashMap<>();
        visitsLeft = NODE_VISITS_PER_PLAN;
    }

    Refusal of(Object shape, Search search) {
        Refusal refusal;
        if (visitsLeft > 0 && hadTheirTurn.add(shape)) {
            visitsLeft -= search.board().hosts().size();
            refusal = explain(search);
        } else {
            refusal = before.getOrDefault(shape, new Refusal(UNEXPLAINED, UNEXPLAINED));
        }
        latest.put(shape, refusal);
        return refusal;
    }

    private static Refusal explain(Search search) {
        Explanation explanation = new Explanation(search);
        Verdict.Wait inFull = explanation.why(true);
        return new Refusal(inFull, inFull.reason() == WaitReason.InsufficientVram ? explanation.why(false) : inFull);
    }
}
