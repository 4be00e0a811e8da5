package dev.berth.cli.top;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuStatus;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.MlPhase;
import dev.berth.api.WorkloadState;
import dev.berth.cli.model.Machine;
import dev.berth.cli.model.Meters;
import dev.berth.cli.model.Workload;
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
record Top(@Nullable String onlyNamespace, List<Gpu> gpus, List<String> silentNodes, long waiting) {
    /** {@code card} is absent for a user who may not read GpuNodes. */
    record Gpu(String node, String uuid, @Nullable Card card, List<Pod> pods) {}

    record Card(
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
            List<GpuStatus.OtherProcess> otherProcesses) {}

    record Pod(
            String namespace,
            String name,
            @Nullable Integer priority,
            @Nullable WorkloadState state,
            String granted,
            @Nullable Long usedMiB,
            @Nullable MlPhase mlPhase) {}

    /** Lists only the pods of {@code namespace}, if one is given; the GPUs' figures count everybody's. */
    static Top ofCluster(List<Machine> machines, List<Workload> workloads, Optional<String> namespace) {
        Map<String, Workload> byPod = Workload.byPodUid(workloads);
        Predicate<String> shown = name -> namespace.map(name::equals).orElse(true);
        List<Gpu> gpus = new ArrayList<>();
        for (Machine machine : machines) {
            for (GpuStatus card : machine.status().gpus()) {
                List<Pod> pods = machine.tenants(card).stream()
                        .filter(tenant -> shown.test(tenant.pod().namespace()))
                        .map(tenant -> pod(
                                machine,
                                tenant,
                                Optional.ofNullable(byPod.get(tenant.pod().uid()))))
                        .toList();
                gpus.add(new Gpu(
                        machine.name(), card.uuid(), card(card, machine.meters().of(card)), pods));
            }
        }
        return new Top(
                null,
                gpus,
                machines.stream()
                        .filter(machine -> machine.status().gpus().isEmpty())
                        .map(Machine::name)
                        .toList(),
                queued(workloads.stream().filter(workload -> shown.test(workload.namespace()))));
    }

    /** A workload's status has one figure for all its GPUs, so each GPU is shown an even part. */
    static Top ofNamespace(String namespace, List<Workload> workloads, List<String> nodes) {
        Map<String, Gpu> gpus = new TreeMap<>();
        for (Workload workload : workloads) {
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
                                workload.usage().mlPhase()));
            }
        }
        return new Top(namespace, List.copyOf(gpus.values()), List.of(), queued(workloads.stream()));
    }

    private static Card card(GpuStatus card, Meters.Card meters) {
        return new Card(
                card.index(),
                card.model(),
                card.usableMiB(),
                card.grantedMiB(),
                card.usedMiB(),
                card.otherMiB(),
                card.available(),
                card.reason(),
                meters.mlPhase(),
                meters.powerW(),
                card.otherProcesses());
    }

    private static Pod pod(Machine machine, Machine.Tenant tenant, Optional<Workload> workload) {
        return new Pod(
                tenant.pod().namespace(),
                tenant.pod().name(),
                workload.map(Workload::priority).orElse(null),
                workload.map(Workload::state).orElse(null),
                Sizes.format(tenant.use().vramMiB()),
                tenant.use().usedMiB(),
                machine.meters().phaseOf(tenant.pod()).orElse(null));
    }

    private static long queued(Stream<Workload> workloads) {
        return workloads
                .filter(workload -> workload.state() == WorkloadState.Queued)
                .count();
    }
}
