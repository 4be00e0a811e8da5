package dev.berth.cli.energy;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.Samples;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.model.WorkloadView;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class EnergyReportTest {
    private static final List<GpuNodeView> MACHINES = List.of(node("a"), node("b"));

    @Test
    void namespacesAndTheRestAddUpToTheTotal() {
        assertThat(Samples.plain(EnergyReport.ofNodes(EnergyReport.Key.namespace, List.of(), MACHINES, Optional.empty())
                        .lines()))
                .isEqualTo("""
                NAMESPACE   ENERGY (kWh)   CO2 (kg)
                ns          0.600000       0.252000
                (no pod)    0.200000       0.084000
                Total       0.800000       0.336000
                """);
    }

    @Test
    void aNamespaceNarrowsTheNodesRows() {
        assertThat(EnergyReport.ofNodes(EnergyReport.Key.node, List.of(), MACHINES, Optional.of("ns"))
                        .csv())
                .isEqualTo("node,kwh,co2_kg\na,0.300000,0.126000\nb,0.300000,0.126000\n");
    }

    @Test
    void removedNodesAndEarlierCountsStayAndNothingCountsTwice() {
        List<JsonNode> histories = List.of(
                history("a", "'energy': {'latest': [%s], 'earlier': [%s]}".formatted(account(0.1), account(1))),
                history("gone", "'energy': {'latest': [%s]}".formatted(account(2))),
                history("merged", "'energy': {'latest': [%s]}".formatted(account(4))),
                history(
                        "removed-nodes.berth.dev",
                        "'mergedUid': 'uid-merged', 'energy': {'earlier': [%s]}".formatted(account(4))));
        assertThat(EnergyReport.ofNodes(EnergyReport.Key.node, histories, MACHINES, Optional.of("ns"))
                        .csv()
                        .lines())
                .containsExactly(
                        "node,kwh,co2_kg",
                        "removed-nodes.berth.dev,4.000000,0.000000",
                        "gone,2.000000,0.000000",
                        "a,1.300000,0.126000",
                        "b,0.300000,0.126000");
    }

    @Test
    void aWorkloadIsPricedByItsLatestNode() {
        List<WorkloadView> workloads =
                List.of(Samples.workload("w", "Queued", 0, "'energyJoules': 1080000, 'metered': {'node': 'a'}"));
        assertThat(EnergyReport.ofWorkloads(EnergyReport.Key.workload, workloads, MACHINES)
                        .csv())
                .endsWith("ns/w,0.300000,0.030000\n");
        assertThat(EnergyReport.ofWorkloads(EnergyReport.Key.namespace, workloads, List.of())
                        .csv())
                .endsWith("ns,0.300000,0.126000\n");
    }

    private static JsonNode history(String name, String spec) {
        return Samples.json("{'metadata': {'name': '%1$s', 'uid': 'uid-%1$s'}, 'spec': {%2$s}}".formatted(name, spec));
    }

    private static String account(double kWh) {
        return "{'namespace': 'ns', 'energyJoules': %s}".formatted(kWh * 3.6e6);
    }

    private static GpuNodeView node(String name) {
        return GpuNodeView.read(Samples.json("""
                {'metadata': {'name': '%s'}, 'spec': {'policy': {'gridKgCo2PerKwh': 0.1}},
                 'status': {'energy': [{'namespace': 'ns', 'energyJoules': 1080000, 'co2Kg': 0.126}, {'energyJoules': 360000, 'co2Kg': 0.042}]}}""".formatted(name)));
    }
}
