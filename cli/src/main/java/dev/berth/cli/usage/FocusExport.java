package dev.berth.cli.usage;

import dev.berth.cli.text.Csv;
import dev.berth.cli.text.Figures;
import dev.berth.usage.Price;
import dev.berth.usage.UsageAmounts;
import dev.berth.usage.UsageKey;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes usage as billing rows of FOCUS 1.2. Each day, group and model has one charge for GPU time and one for energy. */
final class FocusExport {
    private static final String HEADER = Csv.row(List.of(
            "BilledCost",
            "EffectiveCost",
            "ListCost",
            "ContractedCost",
            "BillingAccountId",
            "BillingAccountName",
            "BillingCurrency",
            "BillingPeriodStart",
            "BillingPeriodEnd",
            "ChargePeriodStart",
            "ChargePeriodEnd",
            "ChargeCategory",
            "ChargeClass",
            "ChargeDescription",
            "ChargeFrequency",
            "PricingQuantity",
            "PricingUnit",
            "ConsumedQuantity",
            "ConsumedUnit",
            "ListUnitPrice",
            "ContractedUnitPrice",
            "ProviderName",
            "PublisherName",
            "InvoiceIssuerName",
            "ServiceCategory",
            "ServiceName",
            "SkuId",
            "SkuPriceId",
            "SubAccountId",
            "SubAccountName",
            "ResourceId",
            "ResourceName"));

    /** FOCUS needs a currency even where nothing is charged. */
    private static final Price FREE = new Price(0, 0, "USD");

    private static final String BERTH = "Berth";

    /** What a charge is for. The resource is a workload, and is absent under any other grouping. */
    private record Item(String subAccount, @Nullable String resource, String model, Price price) {}

    private record Charge(String description, String sku, double quantity, String unit, double unitPrice) {}

    private final String account;
    private final Grouping by;

    FocusExport(String account, Grouping by) {
        this.account = account;
        this.by = by;
    }

    /** Hands the text over a day at a time, because a year of it can be too large to hold. */
    void write(UsageRecords records, Consumer<String> out) {
        out.accept(HEADER);
        for (LocalDate day : records.days()) {
            Map<Item, UsageAmounts> items = new LinkedHashMap<>();
            records.only(day)
                    .forEachRow((key, amounts) ->
                            items.merge(itemOf(key, records.priceOf(key).orElse(FREE)), amounts, UsageAmounts::plus));
            List<String> periods = Stream.of(
                            day.withDayOfMonth(1), day.withDayOfMonth(1).plusMonths(1), day, day.plusDays(1))
                    .map(start -> start + "T00:00:00Z")
                    .toList();
            StringBuilder text = new StringBuilder();
            items.forEach((item, amounts) -> {
                text.append(row(
                        periods,
                        item,
                        new Charge(
                                "GPU time on " + item.model,
                                item.model,
                                amounts.gpuHours(),
                                "GPU-Hours",
                                item.price.perGpuHour())));
                text.append(row(
                        periods,
                        item,
                        new Charge("Energy of " + item.model, "Energy", amounts.kWh(), "kWh", item.price.perKwh())));
            });
            out.accept(text.toString());
        }
    }

    private Item itemOf(UsageKey key, Price price) {
        return new Item(
                (by == Grouping.queue ? by : Grouping.namespace).nameOf(key),
                by == Grouping.workload && !key.namespace().isEmpty() ? by.nameOf(key) : null,
                key.model(),
                price);
    }

    private String row(List<String> periods, Item item, Charge charge) {
        BigDecimal quantity = Figures.exact(charge.quantity);
        if (quantity.signum() == 0) {
            return "";
        }
        BigDecimal unitPrice = BigDecimal.valueOf(charge.unitPrice);
        BigDecimal cost = quantity.multiply(unitPrice);
        String currency = item.price.currency();
        return Csv.row(Arrays.asList(
                cost,
                cost,
                cost,
                cost,
                account,
                account,
                currency,
                periods.get(0),
                periods.get(1),
                periods.get(2),
                periods.get(3),
                "Usage",
                null,
                charge.description,
                "Usage-Based",
                quantity,
                charge.unit,
                quantity,
                charge.unit,
                unitPrice,
                unitPrice,
                BERTH,
                BERTH,
                BERTH,
                "Compute",
                "Berth GPUs",
                charge.sku,
                charge.sku + " " + unitPrice.toPlainString() + " " + currency,
                item.subAccount,
                item.subAccount,
                item.resource,
                item.resource));
    }
}
