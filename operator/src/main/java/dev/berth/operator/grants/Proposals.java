package dev.berth.operator.grants;

import dev.berth.api.Grant;
import dev.berth.operator.planning.Rank;
import dev.berth.operator.planning.Verdict;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.PodRecord;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** The new grants of one decision, by node. */
final class Proposals {
    private final Optional<Rank> expected;
    private final Supplier<String> ids;
    private final Map<String, List<Grant>> byNode = new HashMap<>();

    /** Nothing behind {@code expected} in the queue gets a grant. */
    Proposals(Optional<Rank> expected, Supplier<String> ids) {
        this.expected = expected;
        this.ids = ids;
    }

    void add(PodRecord pod, Verdict.Place place) {
        BerthPod berth = pod.berth().orElseThrow();
        if (expected.filter(ahead -> ahead.compareTo(berth.rank()) < 0).isEmpty()) {
            byNode.computeIfAbsent(place.node(), _ -> new ArrayList<>())
                    .add(new Grant(
                            ids.get(), pod.ref(), place.gpus(), berth.request().exclusive(), berth.epoch(), false));
        }
    }

    Set<String> nodes() {
        return byNode.keySet();
    }

    List<Grant> on(String node) {
        return byNode.getOrDefault(node, List.of());
    }
}
