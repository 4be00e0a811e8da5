package dev.berth.cli.usage;

import dev.berth.usage.Price;
import dev.berth.usage.UsageAmounts;
import dev.berth.usage.UsageKey;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Notes which currencies a report has met, and which models had no price. */
final class Currencies {
    private final Set<String> met = new TreeSet<>();
    private final Set<String> unpricedModels = new TreeSet<>();

    double costOf(UsageKey key, UsageAmounts amounts, Optional<Price> price) {
        if (price.isEmpty()) {
            unpricedModels.add(key.model());
            return 0;
        }
        met.add(price.get().currency());
        return price.get().costOf(amounts);
    }

    /** Returns the currency of all costs. There is none if nothing has a price, or if the costs cannot be added up. */
    Optional<String> single() {
        return met.size() == 1 ? met.stream().findFirst() : Optional.empty();
    }

    /** Returns a sentence for each reason why the costs are incomplete. */
    List<String> warnings() {
        if (met.size() > 1) {
            return List.of("The prices are in " + String.join(" and ", met)
                    + ", so no cost is shown. -o focus keeps them apart, and --reprice uses only the present prices.");
        }
        if (unpricedModels.isEmpty()) {
            return List.of();
        }
        return List.of(
                met.isEmpty()
                        ? "No cost is shown, because no price is known for these GPUs. Prices are set in a PowerPolicy's spec.prices."
                        : "The cost leaves out these models, which have no price in a PowerPolicy's spec.prices: "
                                + String.join(", ", unpricedModels) + ".");
    }
}
