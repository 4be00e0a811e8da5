package dev.berth.sandbox.e2e;

import dev.berth.api.ClusterGpuUsage;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuUsage;
import dev.berth.api.NodeEnergy;
import dev.berth.usage.UsageTable;

/** Reads a sandbox's usage records, with all their days added up. */
final class RecordedUsage {
    private RecordedUsage() {}

    static UsageTable ofCluster(Sandbox sandbox) {
        UsageTable table = new UsageTable();
        sandbox.client()
                .resources(ClusterGpuUsage.class)
                .list()
                .getItems()
                .forEach(day -> table.addAll(UsageTable.parse(day.getSpec().rows())));
        return table;
    }

    /** The copies in the team's own namespace. */
    static UsageTable of(Team team) {
        UsageTable table = new UsageTable();
        team.sandbox().client().resources(GpuUsage.class).inNamespace(team.name()).list().getItems().stream()
                .flatMap(month -> month.getSpec().days().values().stream())
                .forEach(rows -> table.addAll(UsageTable.parse(rows)));
        return table;
    }

    /** The energy that the agents have reported so far. */
    static double reportedJoules(Sandbox sandbox) {
        return sandbox.client().resources(GpuNode.class).list().getItems().stream()
                .mapToDouble(node -> NodeEnergy.joules(node.getStatus().energy()))
                .sum();
    }
}
