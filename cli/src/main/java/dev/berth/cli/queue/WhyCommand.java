package dev.berth.cli.queue;

import dev.berth.api.WorkloadState;
import dev.berth.cli.kube.Api;
import dev.berth.cli.kube.Cluster;
import dev.berth.cli.model.Machine;
import dev.berth.cli.model.Visible;
import dev.berth.cli.model.Workload;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Json;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "why", description = "Say where a workload stands, what stops it, or who preempted it.")
public final class WhyCommand extends Subcommand {
    @Parameters(paramLabel = "WORKLOAD", description = "A GpuWorkload, or its pod.")
    private String name = "";

    @Mixin
    private Output output;

    @Override
    protected int run() {
        Cluster cluster = cluster();
        Workload workload = cluster.workload(name);
        Optional<Why.Place> place = Optional.empty();
        List<NearCard> cards = List.of();
        if (workload.state() == WorkloadState.Queued || workload.state() == WorkloadState.Rejected) {
            Visible visible = cluster.visibleWorkloads();
            place = Why.Place.find(
                    workload,
                    QueueReader.read(cluster, visible),
                    visible.onlyIn().isEmpty());
            cards = workload.request()
                    .map(request -> NearCard.nearest(
                            request, candidates(cluster, workload), Workload.byPodUid(visible.workloads())))
                    .orElse(List.of());
        }
        Why why = Why.of(workload, place, cards);
        output.show(screen(), why, why.lines());
        return 0;
    }

    /** The GPU nodes that the pod's nodeSelector allows; none if the user may not see them. */
    private static List<Machine> candidates(Cluster cluster, Workload workload) {
        List<Machine> machines = Api.ifAllowed(cluster::machines).orElse(List.of());
        String selector = Optional.ofNullable(workload.status().podName())
                .flatMap(pod ->
                        Api.ifAllowed(() -> cluster.api().find(Cluster.podsPath(workload.namespace()) + "/" + pod)))
                .flatMap(Function.identity())
                .stream()
                .flatMap(pod -> Json.strings(pod.at("/spec/nodeSelector")).entrySet().stream())
                .map(label -> label.getKey() + "=" + label.getValue())
                .collect(Collectors.joining(","));
        if (machines.isEmpty() || selector.isEmpty()) {
            return machines;
        }
        return Api.ifAllowed(() -> cluster.api().list("/api/v1/nodes" + Api.query("labelSelector", selector)))
                .map(nodes -> nodes.stream()
                        .map(node -> node.at("/metadata/name").asText())
                        .collect(Collectors.toSet()))
                .map(names -> machines.stream()
                        .filter(machine -> names.contains(machine.name()))
                        .toList())
                .orElse(machines);
    }
}
