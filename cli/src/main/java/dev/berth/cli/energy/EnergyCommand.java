package dev.berth.cli.energy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.PowerPolicySpec;
import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.model.WorkloadView;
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
            case text -> terminal().print(report.lines());
            case json -> terminal().printDocument(Json.pretty(report));
            case csv -> terminal().printDocument(report.csv());
        }
        return 0;
    }

    private EnergyReport read(BerthClient cluster) {
        // The histories are read first, so that no GpuNode is older than its history.
        Optional<List<JsonNode>> histories = by == EnergyReport.Key.workload
                ? Optional.empty()
                : ApiClient.ifAllowed(() -> cluster.api().list(BerthClient.BERTH + "/gpunodehistories"));
        Optional<List<GpuNodeView>> gpuNodes =
                by == EnergyReport.Key.node ? Optional.of(cluster.gpuNodes()) : ApiClient.ifAllowed(cluster::gpuNodes);
        if (by != EnergyReport.Key.workload && gpuNodes.isPresent()) {
            if (histories.isEmpty()) {
                terminal()
                        .remark(
                                "You may not read GpuNodeHistories, so this counts only what the present GpuNodes hold.");
            }
            return EnergyReport.ofNodes(
                    by,
                    histories.orElse(List.of()),
                    gpuNodes.get(),
                    options().namespace().filter(_ -> !everywhere));
        }
        List<WorkloadView> workloads = everywhere ? cluster.allWorkloads() : cluster.workloadsHere();
        if (gpuNodes.isEmpty()) {
            terminal()
                    .remark("You may not read GpuNodes, so this counts only workloads that still exist, at the default "
                            + PowerPolicySpec.DEFAULTS.gridKgCo2PerKwh() + " kg of CO2 per kWh.");
        }
        return EnergyReport.ofWorkloads(by, workloads, gpuNodes.orElse(List.of()));
    }
}
