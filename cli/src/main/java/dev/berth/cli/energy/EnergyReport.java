package dev.berth.cli.energy;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.EnergyAccount;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.NodeEnergy;
import dev.berth.api.PowerPolicySpec;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.text.Csv;
import dev.berth.cli.text.Json;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import dev.berth.usage.EnergyTotals;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Energy by one key, the largest first. */
record EnergyReport(Key by, List<Row> rows, Row total) {
    /** The row of empty GPUs and of unmanaged processes. No namespace can have this name. */
    private static final String REST = "(no pod)";

    private static final double JOULES_PER_KWH = 3_600_000;

    enum Key {
        namespace,
        workload,
        node
    }

    record Row(String name, BigDecimal kWh, BigDecimal co2Kg) {}

    private record Amount(double joules, double co2Kg) {
        Amount plus(Amount other) {
            return new Amount(joules + other.joules, co2Kg + other.co2Kg);
        }

        Row as(String name) {
            return new Row(
                    name,
                    BigDecimal.valueOf(joules / JOULES_PER_KWH).setScale(6, RoundingMode.HALF_UP),
                    BigDecimal.valueOf(co2Kg).setScale(6, RoundingMode.HALF_UP));
        }
    }

    /** From the nodes' accounts and their GpuNodeHistories, which outlive the workloads and the nodes. */
    static EnergyReport ofNodes(
            Key by, List<JsonNode> histories, List<GpuNodeView> gpuNodes, Optional<String> namespace) {
        Map<String, List<EnergyAccount>> byNode = EnergyTotals.byNode(
                histories.stream().map(EnergyReport::history).toList(),
                gpuNodes.stream()
                        .map(node -> new EnergyTotals.Present(
                                node.name(), node.uid(), node.status().energy()))
                        .toList());
        Map<String, Amount> amounts = new TreeMap<>();
        for (Map.Entry<String, List<EnergyAccount>> node : byNode.entrySet()) {
            node.getValue().stream()
                    .filter(account -> namespace.isEmpty() || namespace.get().equals(account.namespace()))
                    .forEach(account -> amounts.merge(
                            by == Key.node ? node.getKey() : requireNonNullElse(account.namespace(), REST),
                            new Amount(account.energyJoules(), account.co2Kg()),
                            Amount::plus));
        }
        return of(by, amounts);
    }

    /** A workload's status has no CO2, so it is priced as its latest node's policy says, or by default if that is not known. */
    static EnergyReport ofWorkloads(Key by, List<WorkloadView> workloads, List<GpuNodeView> gpuNodes) {
        Map<String, PowerPolicySpec> policies = gpuNodes.stream()
                .collect(Collectors.toMap(GpuNodeView::name, node -> node.spec().policyOrDefaults()));
        Map<String, Amount> amounts = new TreeMap<>();
        for (WorkloadView workload : workloads) {
            GpuWorkloadStatus usage = workload.status();
            double joules = requireNonNullElse(usage.energyJoules(), 0.0);
            double kgPerKwh = policies.getOrDefault(
                            usage.metered() == null ? "" : usage.metered().node(), PowerPolicySpec.DEFAULTS)
                    .gridKgCo2PerKwh();
            amounts.merge(
                    by == Key.workload ? workload.qualifiedName() : workload.namespace(),
                    new Amount(joules, joules / JOULES_PER_KWH * kgPerKwh),
                    Amount::plus);
        }
        return of(by, amounts);
    }

    private static EnergyTotals.History history(JsonNode object) {
        JsonNode spec = object.path("spec");
        return new EnergyTotals.History(
                object.at("/metadata/name").asText(),
                object.at("/metadata/uid").asText(),
                Json.read(spec.path("energy"), NodeEnergy.class),
                spec.path("mergedUid").textValue());
    }

    private static EnergyReport of(Key by, Map<String, Amount> amounts) {
        return new EnergyReport(
                by,
                amounts.entrySet().stream()
                        .map(entry -> entry.getValue().as(entry.getKey()))
                        .sorted(Comparator.comparing(Row::kWh).reversed())
                        .toList(),
                amounts.values().stream().reduce(new Amount(0, 0), Amount::plus).as("Total"));
    }

    List<Line> lines() {
        Table table = new Table(by.name().toUpperCase(Locale.ROOT), "ENERGY (kWh)", "CO2 (kg)");
        Stream.concat(rows.stream(), Stream.of(total))
                .forEach(row -> table.row(
                        Line.of(row.name()),
                        Line.of(row.kWh().toPlainString()),
                        Line.of(row.co2Kg().toPlainString())));
        return table.lines();
    }

    /** Returns the rows as CSV. It leaves the total out, so that a column can be summed. */
    String csv() {
        return Csv.row(List.of(by.name(), "kwh", "co2_kg"))
                + rows.stream()
                        .map(row -> Csv.row(List.of(row.name(), row.kWh(), row.co2Kg())))
                        .collect(Collectors.joining());
    }
}
