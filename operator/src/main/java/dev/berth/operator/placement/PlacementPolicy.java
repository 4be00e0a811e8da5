package dev.berth.operator.placement;

import dev.berth.request.InvalidValueException;
import dev.berth.request.Text;
import java.util.Arrays;

/** How to choose among the places that a pod fits. */
public enum PlacementPolicy {
    /** Where it strands least GPU for the kinds of request seen so far; then as best fit. */
    FRAGMENTATION_AWARE,
    /** On the node with least GPU and CPU left, and there on the fullest GPU. */
    BEST_FIT,
    /** On the node with most left, and there on the emptiest GPU. */
    SPREAD;

    /** Reads a name such as {@code best-fit}. */
    public static PlacementPolicy named(String name) {
        return Arrays.stream(values())
                .filter(placement -> placement.name().replace('_', '-').equalsIgnoreCase(name))
                .findFirst()
                .orElseThrow(() -> new InvalidValueException(
                        Text.quote(name) + " is not a placement; write fragmentation-aware, best-fit or spread"));
    }
}
