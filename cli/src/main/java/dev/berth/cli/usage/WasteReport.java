package dev.berth.cli.usage;

import dev.berth.cli.text.Csv;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import dev.berth.request.Sizes;
import dev.berth.usage.UsageAmounts;
import dev.berth.usage.UsageKey;
import dev.berth.usage.VramPeak;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The workloads that were granted more memory than they needed, with the largest waste first.
 *
 * @param namespace absent if the report covers the cluster
 * @param currency absent if no cost is known, in which case every cost is 0
 */
public record WasteReport(
        String from,
        String to,
        @Nullable String namespace,
        @Nullable String currency,
        List<Row> rows) {
    /**
     * One workload. The sizes are those of one GPU.
     *
     * @param name the workload as {@code why} takes it, such as {@code train} or {@code job/etl}
     * @param grantedVramMiB its grant on the last day on which it ran
     * @param wastedGiBHours what it was granted beyond the suggestion, over time
     * @param wastedGpuHours the same part of its GPU-hours
     * @param wastedCost the price of those GPU-hours
     */
    public record Row(
            String namespace,
            String name,
            long grantedVramMiB,
            long peakVramMiB,
            String suggestedVram,
            BigDecimal wastedGiBHours,
            BigDecimal wastedGpuHours,
            BigDecimal wastedCost) {}

    private record Name(String namespace, String workload) {
        static Name of(UsageKey key) {
            return new Name(key.namespace(), Grouping.workloadName(key));
        }
    }

    private static final class Waste {
        VramPeak highest = VramPeak.NONE;
        long lastGrantMiB;
        UsageAmounts wasted = UsageAmounts.NONE;
        double cost;

        Row as(Name name, boolean priced) {
            return new Row(
                    name.namespace,
                    name.workload,
                    lastGrantMiB,
                    highest.peakMiB(),
                    Sizes.format(highest.suggestedMiB()),
                    Figures.exact(wasted.grantedGiBHours()),
                    Figures.exact(wasted.gpuHours()),
                    Figures.exact(priced ? cost : 0));
        }
    }

    /** The highest peak of the range sets the suggestion, and each day's grant is then compared with that. */
    static WasteReport of(UsageRecords records) {
        Map<Name, Waste> workloads = new HashMap<>();
        records.forEachRow((key, amounts) -> {
            if (amounts.vram().suggestedMiB() > 0) {
                Waste waste = workloads.computeIfAbsent(Name.of(key), _ -> new Waste());
                waste.highest = waste.highest.max(amounts.vram());
                waste.lastGrantMiB = amounts.vram().grantedMiB();
            }
        });
        Currencies currencies = new Currencies();
        records.forEachRow((key, amounts) -> {
            Waste waste = workloads.get(Name.of(key));
            long grantedMiB = amounts.vram().grantedMiB();
            if (waste != null && grantedMiB > waste.highest.suggestedMiB()) {
                // A smaller grant saves no energy.
                UsageAmounts wasted = new UsageAmounts(amounts.gpuSeconds(), 0, amounts.grantedMiBSeconds(), 0, 0, 0)
                        .times(1 - (double) waste.highest.suggestedMiB() / grantedMiB);
                waste.wasted = waste.wasted.plus(wasted);
                waste.cost += currencies.costOf(key, wasted, records.priceOf(key));
            }
        });
        return new WasteReport(
                records.range().from().toString(),
                records.range().to().toString(),
                records.namespace().orElse(null),
                currencies.single().orElse(null),
                workloads.entrySet().stream()
                        .filter(entry -> entry.getValue().wasted.grantedMiBSeconds() > 0)
                        .map(entry -> entry.getValue()
                                .as(entry.getKey(), currencies.single().isPresent()))
                        .sorted(Comparator.comparing(Row::wastedGiBHours)
                                .reversed()
                                .thenComparing(Row::namespace)
                                .thenComparing(Row::name))
                        .toList());
    }

    public String csv() {
        StringBuilder text = new StringBuilder(Csv.row(List.of(
                "namespace",
                "workload",
                "granted_mib",
                "peak_mib",
                "suggested_vram",
                "wasted_gib_hours",
                "wasted_gpu_hours",
                "wasted_cost",
                "currency")));
        for (Row row : rows) {
            text.append(Csv.row(Arrays.asList(
                    row.namespace,
                    row.name,
                    row.grantedVramMiB,
                    row.peakVramMiB,
                    row.suggestedVram,
                    row.wastedGiBHours,
                    row.wastedGpuHours,
                    currency == null ? null : row.wastedCost,
                    currency)));
        }
        return text.toString();
    }

    List<Line> lines() {
        Table table = new Table(
                "NAMESPACE",
                "WORKLOAD",
                "GRANTED",
                "PEAK",
                "SUGGESTED",
                "WASTED (GiB-h)",
                "GPU-HOURS",
                currency == null ? "COST" : "COST (" + currency + ")");
        rows.forEach(row -> table.row(
                Line.of(row.namespace),
                Line.of(row.name),
                Line.of(Figures.memory(row.grantedVramMiB)),
                Line.of(Figures.memory(row.peakVramMiB)),
                Line.of(row.suggestedVram),
                Line.of(Figures.decimal(row.wastedGiBHours)),
                Line.of(Figures.decimal(row.wastedGpuHours)),
                Line.orDash(currency == null ? null : Figures.decimal(row.wastedCost))));
        return table.lines();
    }
}
