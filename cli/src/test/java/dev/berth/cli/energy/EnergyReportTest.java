package dev.berth.cli.energy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.cli.Samples;
import dev.berth.cli.model.Machine;
import dev.berth.cli.model.Workload;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class EnergyReportTest {
    private static final List<Machine> MACHINES = List.of(machine("a"), machine("b"));

    @Test
    void namespacesAndTheRestAddUpToTheTotal() {
        assertThat(Samples.plain(EnergyReport.ofNodes(EnergyReport.Key.namespace, MACHINES, Optional.empty())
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
        assertThat(EnergyReport.ofNodes(EnergyReport.Key.node, MACHINES, Optional.of("ns"))
                        .csv())
                .isEqualTo("node,kwh,co2_kg\na,0.300000,0.126000\nb,0.300000,0.126000\n");
    }

    @Test
    void aWorkloadIsPricedByItsLatestNode() {
        List<Workload> workloads =
                List.of(Samples.workload("w", "Queued", 0, "'energyJoules': 1080000, 'metered': {'node': 'a'}"));
        assertThat(EnergyReport.ofWorkloads(EnergyReport.Key.workload, workloads, MACHINES)
                        .csv())
                .endsWith("ns/w,0.300000,0.030000\n");
        assertThat(EnergyReport.ofWorkloads(EnergyReport.Key.namespace, workloads, List.of())
                        .csv())
                .endsWith("ns,0.300000,0.126000\n");
    }

    private static Machine machine(String name) {
        return Machine.read(Samples.json("""
                {'metadata': {'name': '%s'}, 'spec': {'policy': {'gridKgCo2PerKwh': 0.1}},
                 'status': {'energy': [{'namespace': 'ns', 'energyJoules': 1080000, 'co2Kg': 0.126}, {'energyJoules': 360000, 'co2Kg': 0.042}]}}""".formatted(name)));
    }
}
