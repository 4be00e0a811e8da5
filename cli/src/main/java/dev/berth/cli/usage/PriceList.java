package dev.berth.cli.usage;

import dev.berth.api.Prices;
import dev.berth.usage.Price;
import dev.berth.usage.UsageKey;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Finds the price of a row. A row that was recorded without one gets that of the present PowerPolicies. */
final class PriceList {
    private final List<Prices> present;
    private final boolean reprice;
    private final Map<String, Optional<Price>> presentByModel = new ConcurrentHashMap<>();
    private final Map<String, Optional<Price>> recorded = new ConcurrentHashMap<>();

    /**
     * Makes a list.
     *
     * @param present the policies' prices, in order of precedence
     * @param reprice whether the present prices also replace the recorded ones
     */
    PriceList(List<Prices> present, boolean reprice) {
        this.present = present;
        this.reprice = reprice;
    }

    Optional<Price> of(UsageKey key) {
        if (reprice || key.price().isEmpty()) {
            return presentByModel.computeIfAbsent(
                    key.model(),
                    model -> present.stream()
                            .flatMap(prices -> prices.of(model).stream())
                            .findFirst());
        }
        return recorded.computeIfAbsent(key.price(), text -> Optional.of(Price.parse(text)));
    }
}
