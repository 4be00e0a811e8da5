package dev.berth.cli.queue;

import dev.berth.cli.kube.Api;
import dev.berth.cli.kube.Cluster;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.Machine;
import dev.berth.cli.model.NoSuchWorkloadException;
import dev.berth.cli.model.Visible;
import dev.berth.cli.model.Workload;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "why", description = "Say where a workload stands, what stops it, or who preempted it.")
public final class WhyCommand extends Subcommand {
    @Parameters(
            paramLabel = "WORKLOAD",
            description = "A GpuWorkload, a pod, job/NAME, deployment/NAME or statefulset/NAME.")
    private String name = "";

    @Mixin
    private Output output;

    @Override
    protected int run() {
        Cluster cluster = cluster();
        List<Workload> workloads = find(cluster);
        Why why = explain(cluster, workloads.getFirst());
        output.show(screen(), why, why.lines());
        if (workloads.size() > 1 && !output.json()) {
            screen().remark("This is one of " + workloads.size() + " pods: " + states(workloads) + ".");
        }
        return 0;
    }

    /** A bare name means a GpuWorkload or a pod if there is one, and otherwise a controller. */
    private List<Workload> find(Cluster cluster) {
        List<PodController> controllers = PodController.meantBy(name);
        if (name.contains("/") && !controllers.isEmpty()) {
            PodController named = controllers.getFirst();
            return named.workloads(cluster)
                    .orElseThrow(() -> new CliException("the namespace " + cluster.namespace() + " has no "
                            + named.kind() + " " + named.name() + "; name another namespace with -n"));
        }
        try {
            return List.of(cluster.workload(name));
        } catch (NoSuchWorkloadException e) {
            return controllers.stream()
                    .flatMap(each -> Api.ifAllowed(() -> each.workloads(cluster)).flatMap(found -> found).stream())
                    .findFirst()
                    .orElseThrow(() -> e);
        }
    }

    private static Why explain(Cluster cluster, Workload workload) {
        if (!Waiting.waits(workload)) {
            return Why.of(workload, Optional.empty(), Optional.empty());
        }
        Visible visible = cluster.visibleWorkloads();
        return Why.of(
                workload,
                Why.Place.find(
                        workload,
                        Waiting.inOrder(visible.workloads()),
                        visible.onlyIn().isEmpty()),
                Optional.ofNullable(workload.status().nearestGpu())
                        .map(nearest -> NearGpu.of(
                                nearest,
                                Api.ifAllowed(() -> cluster.api().find(Cluster.machinePath(nearest.node())))
                                        .flatMap(found -> found.map(Machine::read)),
                                Workload.byPodUid(visible.workloads()))));
    }

    private static String states(List<Workload> workloads) {
        return workloads.stream()
                .collect(Collectors.groupingBy(Workload::state, TreeMap::new, Collectors.counting()))
                .entrySet()
                .stream()
                .map(each -> each.getValue() + " " + each.getKey())
                .collect(Collectors.joining(", "));
    }
}
