package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.berth.request.GpuModels;
import dev.berth.usage.Price;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record Prices(
        @JsonPropertyDescription("The currency's code in ISO 4217.")
        @Default("USD")
        @ValidationRule(
                value = "self.matches('^[A-Z]{3}$')",
                message = "write a code of three capitals, such as USD or EUR")
        @io.fabric8.generator.annotation.Size(max = 16)
        String currency,

        @JsonPropertyDescription(
                "The price of one GPU for an hour, by model, such as H100: 2.5. The longest name that matches a GPU applies, and the name default applies if none does.")
        @ValidationRule(
                value = "self.all(k, self[k] >= 0.0 && self[k] <= 1e9)",
                message = "each price must be from 0 to 1000000000, as in H100: 2.5")
        @io.fabric8.generator.annotation.Size(max = 64)
        Map<String, Double> perGpuHour,

        @JsonPropertyDescription("The price of one kWh.") @Default("0") @Min(0) @Max(1_000_000_000)
        double perKwh) {
    private static final String ANY_MODEL = "default";

    public Prices {
        currency = requireNonNullElse(currency, "USD");
        perGpuHour = requireNonNullElse(perGpuHour, Map.of());
    }

    /** Returns the price of a GPU with this product name. There is none if GPU-hours have prices and this model has not. */
    public Optional<Price> of(String model) {
        return perGpuHour.entrySet().stream()
                .filter(entry -> new GpuModels(List.of(entry.getKey())).accept(model))
                .max(Comparator.comparingInt((Map.Entry<String, Double> entry) ->
                                entry.getKey().length())
                        .thenComparing(Map.Entry::getKey))
                .map(Map.Entry::getValue)
                .or(() -> Optional.ofNullable(perGpuHour.isEmpty() ? Double.valueOf(0) : perGpuHour.get(ANY_MODEL)))
                .map(hourly -> new Price(hourly, perKwh, currency));
    }
}
