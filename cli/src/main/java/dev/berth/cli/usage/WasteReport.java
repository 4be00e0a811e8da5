package dev.berth.cli.usage;

import dev.berth.cli.text.Csv;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import dev.berth.request.Sizes;
import dev.berth.usage.Price;
import dev.berth.usage.UsageAmounts;
import dev.berth.usage.UsageKey;
import dev.berth.usage.VramPeak;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The workloads that were granted more memory than they needed, with the largest waste first.
 *
 * @param namespace absent if the report covers the cluster
 * @param currency absent if no cost is known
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
     * @param grantedVramMiB its largest grant on the last day on which it ran
     * @param suggestedVram absent if it never used its GPUs, so that all of its grant was wasted
     * @param wastedGiBHours what it was granted beyond the suggestion, over time
     * @param wastedGpuHours the same part of its GPU-hours
     * @param wastedCost the price of those GPU-hours; absent if its model has no price, or the report no currency
     */
    public record Row(
            String namespace,
            String name,
            long grantedVramMiB,
            long peakVramMiB,
            @Nullable String suggestedVram,
            BigDecimal wastedGiBHours,
            BigDecimal wastedGpuHours,
            @Nullable BigDecimal wastedCost) {}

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
        boolean priced;
        boolean usedGpu;

        void noteSizes(UsageAmounts amounts) {
            highest = highest.max(amounts.vram());
            lastGrantMiB = amounts.vram().grantedMiB();
            usedGpu |= amounts.usedMiBSeconds() > 0 || amounts.gpuSeconds() - amounts.idleGpuSeconds() >= 1;
        }

        /** Some drivers do not say how much a process holds, so a workload can be busy and have no peak. */
        boolean isMeasured() {
            return highest.suggestedMiB() > 0 || !usedGpu;
        }

        Row as(Name name, boolean hasCurrency) {
            return new Row(
                    name.namespace,
                    name.workload,
                    lastGrantMiB,
                    highest.peakMiB(),
                    highest.suggestedMiB() > 0 ? Sizes.format(highest.suggestedMiB()) : null,
                    Figures.exact(wasted.grantedGiBHours()),
                    Figures.exact(wasted.gpuHours()),
                    priced && hasCurrency ? Figures.exact(cost) : null);
        }
    }

    /** The highest peak of the range sets the suggestion, and each day's grants are then compared with that. */
    static WasteReport of(UsageRecords records) {
        Map<Name, Waste> workloads = new HashMap<>();
        records.forEachRow((key, amounts) -> {
            if (amounts.vram().grantedMiB() > 0) {
                workloads.computeIfAbsent(Name.of(key), _ -> new Waste()).noteSizes(amounts);
            }
        });
        workloads.values().removeIf(waste -> !waste.isMeasured());
        Currencies currencies = new Currencies();
        records.forEachRow((key, amounts) -> {
            Waste waste = workloads.get(Name.of(key));
            double fraction = waste == null ? 0 : amounts.fractionGrantedBeyond(waste.highest.suggestedMiB());
            if (waste != null && fraction > 0) {
                // A smaller grant saves no energy.
                UsageAmounts wasted =
                        new UsageAmounts(amounts.gpuSeconds(), 0, amounts.grantedMiBSeconds(), 0, 0, 0).times(fraction);
                Optional<Price> price = records.priceOf(key);
                waste.wasted = waste.wasted.plus(wasted);
                waste.cost += currencies.costOf(key, wasted, price);
                waste.priced |= price.isPresent();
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
                    row.wastedCost,
                    row.wastedCost == null ? null : currency)));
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
                Line.of(row.suggestedVram == null ? "no GPU" : row.suggestedVram),
                Line.of(Figures.decimal(row.wastedGiBHours)),
                Line.of(Figures.decimal(row.wastedGpuHours)),
                Line.orDash(row.wastedCost == null ? null : Figures.decimal(row.wastedCost))));
        return table.lines();
    }
}
