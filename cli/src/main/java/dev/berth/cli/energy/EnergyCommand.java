package dev.berth.cli.energy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.PowerPolicySpec;
import dev.berth.cli.kube.Api;
import dev.berth.cli.kube.Cluster;
import dev.berth.cli.model.Machine;
import dev.berth.cli.model.Workload;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Json;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "energy", description = "Add up the GPUs' energy and CO2.")
public final class EnergyCommand extends Subcommand {
    enum Format {
        text,
        json,
        csv
    }

    @Option(names = "--by", paramLabel = "KEY", description = "namespace, workload or node. Default: namespace.")
    private EnergyReport.Key by = EnergyReport.Key.namespace;

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "Every namespace's workloads. The other keys count them all without -n.")
    private boolean everywhere;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text, json or csv.")
    private Format format = Format.text;

    @Override
    protected int run() {
        EnergyReport report = read(cluster());
        switch (format) {
            case text -> screen().print(report.lines());
            case json -> screen().printDocument(Json.pretty(report));
            case csv -> screen().printDocument(report.csv());
        }
        return 0;
    }

    private EnergyReport read(Cluster cluster) {
        // The histories are read first, so that no GpuNode is older than its history.
        Optional<List<JsonNode>> histories = by == EnergyReport.Key.workload
                ? Optional.empty()
                : Api.ifAllowed(() -> cluster.api().list(Cluster.BERTH + "/gpunodehistories"));
        Optional<List<Machine>> machines =
                by == EnergyReport.Key.node ? Optional.of(cluster.machines()) : Api.ifAllowed(cluster::machines);
        if (by != EnergyReport.Key.workload && machines.isPresent()) {
            if (histories.isEmpty()) {
                screen().remark(
                                "You may not read GpuNodeHistories, so this counts only what the present GpuNodes hold.");
            }
            return EnergyReport.ofNodes(
                    by,
                    histories.orElse(List.of()),
                    machines.get(),
                    options().namespace().filter(_ -> !everywhere));
        }
        List<Workload> workloads = everywhere ? cluster.allWorkloads() : cluster.workloadsHere();
        if (machines.isEmpty()) {
            screen().remark("You may not read GpuNodes, so this counts only workloads that still exist, at the default "
                    + PowerPolicySpec.DEFAULTS.gridKgCo2PerKwh() + " kg of CO2 per kWh.");
        }
        return EnergyReport.ofWorkloads(by, workloads, machines.orElse(List.of()));
    }
}
