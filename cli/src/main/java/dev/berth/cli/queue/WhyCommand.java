package dev.berth.cli.queue;

import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.model.GpuQueueView;
import dev.berth.cli.model.NoSuchWorkloadException;
import dev.berth.cli.model.VisibleWorkloads;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "why", description = "Explain why a workload waits, or who preempted it.")
public final class WhyCommand extends Subcommand {
    @Parameters(
            paramLabel = "WORKLOAD",
            description = "A GpuWorkload, a pod, job/NAME, deployment/NAME or statefulset/NAME.")
    private String name = "";

    @Mixin
    private Output output;

    @Override
    protected int run() {
        BerthClient cluster = cluster();
        List<WorkloadView> workloads = find(cluster);
        Explanation why = explain(cluster, workloads.getFirst());
        output.show(terminal(), why, why.lines());
        if (workloads.size() > 1 && !output.json()) {
            terminal().remark("This is one of " + workloads.size() + " pods: " + states(workloads) + ".");
        }
        return 0;
    }

    /** A bare name means a GpuWorkload or a pod if there is one, and otherwise a controller. */
    private List<WorkloadView> find(BerthClient cluster) {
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
                    .flatMap(
                            each -> ApiClient.ifAllowed(() -> each.workloads(cluster)).flatMap(found -> found).stream())
                    .findFirst()
                    .orElseThrow(() -> e);
        }
    }

    private static Explanation explain(BerthClient cluster, WorkloadView workload) {
        if (!QueueEntry.waits(workload)) {
            return Explanation.of(workload, Optional.empty(), Optional.empty(), List.of());
        }
        VisibleWorkloads visible = cluster.visibleWorkloads();
        List<GpuQueueView> queues = cluster.visibleQueues();
        return Explanation.of(
                workload,
                Explanation.Place.find(
                        workload,
                        QueueEntry.inOrder(visible.workloads()),
                        visible.onlyIn().isEmpty(),
                        !queues.isEmpty()),
                Optional.ofNullable(workload.status().nearestGpu())
                        .map(nearest -> NearestGpuReport.of(
                                nearest,
                                ApiClient.ifAllowed(() -> cluster.api().find(BerthClient.gpuNodePath(nearest.node())))
                                        .flatMap(found -> found.map(GpuNodeView::read)),
                                WorkloadView.byPodUid(visible.workloads()))),
                QueueShare.above(
                        workload.namespace(),
                        Optional.ofNullable(workload.status().queue()),
                        queues));
    }

    private static String states(List<WorkloadView> workloads) {
        return workloads.stream()
                .collect(Collectors.groupingBy(WorkloadView::state, TreeMap::new, Collectors.counting()))
                .entrySet()
                .stream()
                .map(each -> each.getValue() + " " + each.getKey())
                .collect(Collectors.joining(", "));
    }
}
