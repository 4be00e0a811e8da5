package dev.berth.cli.usage;

import dev.berth.cli.model.CliException;
import dev.berth.usage.Price;
import dev.berth.usage.UsageAmounts;
import dev.berth.usage.UsageKey;
import dev.berth.usage.UsageTable;
import java.time.LocalDate;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.function.BiConsumer;

/** The records of a range of days that a user may see. {@link UsageReader} loads them, and each report is made from them. */
public final class UsageRecords {
    private final DateRange range;
    private final Optional<String> namespace;
    private final SortedMap<LocalDate, String> days;
    private final PriceList prices;

    UsageRecords(DateRange range, Optional<String> namespace, SortedMap<LocalDate, String> days, PriceList prices) {
        this.range = range;
        this.namespace = namespace;
        this.days = days;
        this.prices = prices;
    }

    public DateRange range() {
        return range;
    }

    /** Returns the one namespace that the records cover, if they do not cover the cluster. */
    public Optional<String> namespace() {
        return namespace;
    }

    public UsageReport report(Grouping by) {
        return UsageReport.of(this, by);
    }

    /** Returns a report for each day that has a record, oldest first. */
    public List<UsageReport> daily(Grouping by) {
        return days().stream().map(day -> only(day).report(by)).toList();
    }

    public WasteReport waste() {
        return WasteReport.of(this);
    }

    List<LocalDate> days() {
        return List.copyOf(days.keySet());
    }

    UsageRecords only(LocalDate day) {
        return new UsageRecords(new DateRange(day, day), namespace, days.subMap(day, day.plusDays(1)), prices);
    }

    Optional<Price> priceOf(UsageKey key) {
        return prices.of(key);
    }

    /** Goes through the rows, oldest day first. A key can come more than once in a day. */
    void forEachRow(BiConsumer<UsageKey, UsageAmounts> action) {
        String wanted = namespace.orElse(null);
        days.forEach((day, rows) -> {
            try {
                UsageTable.forEachRow(rows, (key, amounts) -> {
                    if (wanted == null || wanted.equals(key.namespace())) {
                        action.accept(key, amounts);
                    }
                });
            } catch (IllegalArgumentException e) {
                throw new CliException("the usage record of " + day + " is damaged (" + e.getMessage()
                        + "); mend it, or leave that day out with --from and --to");
            }
        });
    }
}
