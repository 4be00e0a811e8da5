package dev.berth.cli.top;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuStatus;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.MlPhase;
import dev.berth.api.WorkloadState;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.model.WorkloadView;
import dev.berth.request.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One reading of the GPUs.
 *
 * @param onlyNamespace present if the user may not read GpuNodes, so that the GPUs are known only through this namespace's workloads
 * @param silentNodes nodes that report no GPU
 * @param waiting the queued workloads that the user may see
 */
record TopReport(@Nullable String onlyNamespace, List<Gpu> gpus, List<String> silentNodes, long waiting) {
    /** {@code card} is absent for a user who may not read GpuNodes. */
    record Gpu(String node, String uuid, @Nullable GpuDetails card, List<Pod> pods) {}

    record GpuDetails(
            int index,
            String model,
            long usableMiB,
            long grantedMiB,
            long usedMiB,
            long otherMiB,
            boolean available,
            @Nullable String reason,
            @Nullable MlPhase mlPhase,
            @Nullable Double powerW,
            List<GpuStatus.OtherProcess> otherProcesses,
            List<Unmanaged> unmanagedPods) {}

    /**
     * A pod that got this GPU from the device plugin.
     *
     * @param presumed it has no process here, so it may really hold another of the node's empty GPUs
     * @param pids those of {@code otherProcesses} that are its own
     */
    record Unmanaged(
            String namespace,
            String name,
            long usedMiB,
            @Nullable MlPhase mlPhase,
            boolean presumed,
            List<Long> pids) {}

    record Pod(
            String namespace,
            String name,
            @Nullable Integer priority,
            @Nullable WorkloadState state,
            String granted,
            @Nullable Long usedMiB,
            @Nullable MlPhase mlPhase,
            @Nullable String idleSince) {}

    /** Lists only the pods of {@code namespace}, if one is given; the GPUs' figures count everybody's. */
    static TopReport ofCluster(List<GpuNodeView> gpuNodes, List<WorkloadView> workloads, Optional<String> namespace) {
        Map<String, WorkloadView> byPod = WorkloadView.byPodUid(workloads);
        Predicate<String> shown = name -> namespace.map(name::equals).orElse(true);
        List<Gpu> gpus = new ArrayList<>();
        for (GpuNodeView node : gpuNodes) {
            for (GpuStatus gpu : node.status().gpus()) {
                List<Pod> pods = node.grantsOn(gpu).stream()
                        .filter(grant -> shown.test(grant.pod().namespace()))
                        .map(grant -> pod(
                                node,
                                grant,
                                Optional.ofNullable(byPod.get(grant.pod().uid()))))
                        .toList();
                gpus.add(new Gpu(node.name(), gpu.uuid(), details(gpu, unmanagedOn(node, gpu, shown)), pods));
            }
        }
        return new TopReport(
                null,
                gpus,
                gpuNodes.stream()
                        .filter(node -> node.status().gpus().isEmpty())
                        .map(GpuNodeView::name)
                        .toList(),
                queued(workloads.stream().filter(workload -> shown.test(workload.namespace()))));
    }

    /** A workload's status has one figure for all its GPUs, so each GPU is shown an even part. */
    static TopReport ofNamespace(String namespace, List<WorkloadView> workloads, List<String> nodes) {
        Map<String, Gpu> gpus = new TreeMap<>();
        for (WorkloadView workload : workloads) {
            GpuWorkloadStatus status = workload.status();
            String node = status.node();
            if (node == null || workload.state().finished() || !(nodes.isEmpty() || nodes.contains(node))) {
                continue;
            }
            for (String uuid : status.gpus()) {
                gpus.computeIfAbsent(node + "/" + uuid, _ -> new Gpu(node, uuid, null, new ArrayList<>()))
                        .pods()
                        .add(new Pod(
                                namespace,
                                requireNonNullElse(status.podName(), workload.name()),
                                workload.priority(),
                                workload.state(),
                                workload.request()
                                        .map(request -> request.vram().text())
                                        .orElse("-"),
                                status.vramUsedMiB() == null
                                        ? null
                                        : status.vramUsedMiB() / status.gpus().size(),
                                status.mlPhase(),
                                status.idleSince()));
            }
        }
        return new TopReport(namespace, List.copyOf(gpus.values()), List.of(), queued(workloads.stream()));
    }

    private static List<Unmanaged> unmanagedOn(GpuNodeView node, GpuStatus gpu, Predicate<String> shown) {
        return node.status().unmanagedPods().stream()
                .filter(found -> shown.test(found.pod().namespace()))
                .flatMap(found -> found.gpus().stream()
                        .filter(use -> use.uuid().equals(gpu.uuid()))
                        .map(use -> new Unmanaged(
                                found.pod().namespace(),
                                found.pod().name(),
                                use.usedMiB(),
                                node.phaseOf(found.pod()).orElse(null),
                                found.presumedGpus().contains(gpu.uuid()),
                                gpu.podProcesses().stream()
                                        .filter(process -> process.podUid()
                                                .equals(found.pod().uid()))
                                        .map(GpuStatus.PodProcess::pid)
                                        .toList())))
                .toList();
    }

    private static GpuDetails details(GpuStatus gpu, List<Unmanaged> unmanagedPods) {
        return new GpuDetails(
                gpu.index(),
                gpu.model(),
                gpu.usableMiB(),
                gpu.grantedMiB(),
                gpu.usedMiB(),
                gpu.otherMiB(),
                gpu.available(),
                gpu.reason(),
                gpu.mlPhase(),
                gpu.energy() == null ? null : gpu.energy().powerW(),
                gpu.otherProcesses(),
                unmanagedPods);
    }

    private static Pod pod(GpuNodeView node, GpuNodeView.GpuGrant grant, Optional<WorkloadView> workload) {
        return new Pod(
                grant.pod().namespace(),
                grant.pod().name(),
                workload.map(WorkloadView::priority).orElse(null),
                workload.map(WorkloadView::state).orElse(null),
                Sizes.format(grant.use().vramMiB()),
                grant.use().usedMiB(),
                node.phaseOf(grant.pod()).orElse(null),
                grant.grant().idleSince());
    }

    private static long queued(Stream<WorkloadView> workloads) {
        return workloads
                .filter(workload -> workload.state() == WorkloadState.Queued || workload.awaitsThaw())
                .count();
    }
}
