package dev.berth.cli.usage;

import dev.berth.cli.text.Csv;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import dev.berth.usage.UsageAmounts;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Usage by one grouping, with the most GPU-hours first and the unallocated capacity last.
 *
 * @param namespace absent if the report covers the cluster
 * @param currency absent if no cost is known, in which case every cost is 0
 * @param warnings why the costs are incomplete, if they are
 */
public record UsageReport(
        String from,
        String to,
        Grouping by,
        @Nullable String namespace,
        @Nullable String currency,
        List<Row> rows,
        Row total,
        List<String> warnings) {
    public record Row(
            String name,
            BigDecimal gpuHours,
            BigDecimal idleGpuHours,
            BigDecimal grantedGiBHours,
            BigDecimal usedGiBHours,
            BigDecimal kWh,
            BigDecimal co2Kg,
            BigDecimal cost) {
        private List<BigDecimal> figures() {
            return List.of(gpuHours, idleGpuHours, grantedGiBHours, usedGiBHours, kWh, co2Kg, cost);
        }
    }

    private static final class Sum {
        UsageAmounts amounts = UsageAmounts.NONE;
        double cost;

        void add(UsageAmounts more, double moreCost) {
            amounts = amounts.plus(more);
            cost += moreCost;
        }

        Row as(String name, boolean priced) {
            return new Row(
                    name,
                    Figures.exact(amounts.gpuHours()),
                    Figures.exact(amounts.idleGpuHours()),
                    Figures.exact(amounts.grantedGiBHours()),
                    Figures.exact(amounts.usedGiBHours()),
                    Figures.exact(amounts.kWh()),
                    Figures.exact(amounts.co2Kg()),
                    Figures.exact(priced ? cost : 0));
        }
    }

    static UsageReport of(UsageRecords records, Grouping by) {
        Map<String, Sum> sums = new HashMap<>();
        Currencies currencies = new Currencies();
        records.forEachRow((key, amounts) -> sums.computeIfAbsent(by.nameOf(key), _ -> new Sum())
                .add(amounts, currencies.costOf(key, amounts, records.priceOf(key))));
        Sum total = new Sum();
        sums.values().forEach(sum -> total.add(sum.amounts, sum.cost));
        boolean priced = currencies.single().isPresent();
        return new UsageReport(
                records.range().from().toString(),
                records.range().to().toString(),
                by,
                records.namespace().orElse(null),
                currencies.single().orElse(null),
                sums.entrySet().stream()
                        .map(entry -> entry.getValue().as(entry.getKey(), priced))
                        .sorted(Comparator.comparing((Row row) -> row.name.equals(Grouping.UNALLOCATED))
                                .thenComparing(Row::gpuHours, Comparator.reverseOrder())
                                .thenComparing(Row::name))
                        .toList(),
                total.as("Total", priced),
                currencies.warnings());
    }

    /** Returns the rows as CSV. It leaves the total out, so that a column can be summed. */
    public String csv() {
        StringBuilder text = new StringBuilder(Csv.row(List.of(
                by.name(),
                "gpu_hours",
                "idle_gpu_hours",
                "granted_gib_hours",
                "used_gib_hours",
                "kwh",
                "co2_kg",
                "cost",
                "currency")));
        for (Row row : rows) {
            text.append(Csv.row(Arrays.asList(
                    row.name,
                    row.gpuHours,
                    row.idleGpuHours,
                    row.grantedGiBHours,
                    row.usedGiBHours,
                    row.kWh,
                    row.co2Kg,
                    currency == null ? null : row.cost,
                    currency)));
        }
        return text.toString();
    }

    List<Line> lines() {
        Table table = new Table(
                by.name().toUpperCase(Locale.ROOT),
                "GPU-HOURS",
                "IDLE",
                "GRANTED (GiB-h)",
                "USED (GiB-h)",
                "kWh",
                "CO2 (kg)",
                currency == null ? "COST" : "COST (" + currency + ")");
        Stream.concat(rows.stream(), Stream.of(total)).forEach(row -> {
            Line[] cells = Stream.concat(
                            Stream.of(row.name), row.figures().stream().map(Figures::decimal))
                    .map(Line::of)
                    .toArray(Line[]::new);
            if (currency == null) {
                cells[cells.length - 1] = Line.orDash(null);
            }
            table.row(cells);
        });
        return table.lines();
    }
}
