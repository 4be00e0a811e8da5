package dev.berth.operator.usage;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.api.SharingEstimate;
import dev.berth.api.UnmanagedPod;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Assignment;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.placement.PreemptionRank;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.Transaction;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.PodInfo;
import dev.berth.operator.placement.filter.PodNeeds;
import dev.berth.operator.placement.filter.Resources;
import dev.berth.request.GpuModels;
import dev.berth.request.Vram;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Works out how many GPUs the unmanaged pods would need under Berth, by placing their suggested requests on the same nodes. */
public final class SharingEstimator {
    /** One pod's request, and the GPUs that it holds now. */
    private record Request(PodRef pod, long vramMiB, List<String> heldGpus, Resources resources) {}

    /** The GPUs of one model and the pods on them. */
    private record Problem(List<NodeState> nodes, List<Request> requests) {}

    private static final Comparator<Request> LARGEST_FIRST = Comparator.comparingInt(
                    (Request request) -> request.heldGpus.size())
            .thenComparingLong(Request::vramMiB)
            .reversed()
            .thenComparing(request -> request.pod.uid());

    private final Function<String, Optional<Resources>> allocatableByNode;
    private final Function<String, Optional<Resources>> requestsByPodUid;

    /** The last answers, because peaks soon stop changing. */
    private Map<Problem, Integer> solved = Map.of();

    public SharingEstimator(
            Function<String, Optional<Resources>> allocatableByNode,
            Function<String, Optional<Resources>> requestsByPodUid) {
        this.allocatableByNode = allocatableByNode;
        this.requestsByPodUid = requestsByPodUid;
    }

    /** Returns an estimate for each model of GPU that an unmanaged pod holds. A pod stays on its model. */
    List<SharingEstimate> estimate(Collection<GpuNodeRecord> gpuNodes) {
        List<GpuNodeRecord> nodes = gpuNodes.stream()
                .filter(node -> node.spec().devicePlugin())
                .sorted(Comparator.comparing(GpuNodeRecord::name))
                .toList();
        Map<String, List<GpuStatus>> byModel = nodes.stream()
                .flatMap(node -> node.status().gpus().stream())
                .collect(Collectors.groupingBy(GpuStatus::model, TreeMap::new, Collectors.toList()));
        Map<Problem, Integer> answers = new HashMap<>();
        List<SharingEstimate> estimates = new ArrayList<>();
        byModel.forEach((model, gpus) -> {
            Problem problem = new Problem(
                    nodes.stream()
                            .map(node -> emptied(node, model))
                            .filter(node -> !node.gpus().isEmpty())
                            .toList(),
                    requestsOn(nodes, gpus.stream().map(GpuStatus::uuid).collect(Collectors.toSet())));
            Set<String> held = problem.requests.stream()
                    .flatMap(request -> request.heldGpus.stream())
                    .collect(Collectors.toSet());
            if (!held.isEmpty()) {
                int needed = Optional.ofNullable(solved.get(problem)).orElseGet(() -> gpusNeeded(problem));
                answers.put(problem, needed);
                int percent = gpus.stream()
                        .filter(gpu -> held.contains(gpu.uuid()))
                        .mapToInt(gpu -> requireNonNullElse(gpu.utilizationPercent(), 0))
                        .sum();
                estimates.add(new SharingEstimate(
                        model,
                        problem.requests.size(),
                        held.size(),
                        Math.min(needed, held.size()),
                        Math.ceilDiv(percent, 100)));
            }
        });
        solved = answers;
        return estimates;
    }

    /** A pod whose memory has never been measured keeps all that it holds. */
    private List<Request> requestsOn(List<GpuNodeRecord> nodes, Set<String> uuids) {
        List<Request> requests = new ArrayList<>();
        for (GpuNodeRecord node : nodes) {
            Map<String, Long> suggestedMiB = new HashMap<>();
            node.status()
                    .pods()
                    .forEach(usage -> Optional.ofNullable(usage.vram())
                            .ifPresent(vram -> suggestedMiB.put(usage.pod().uid(), vram.suggestedMiB())));
            for (UnmanagedPod found : node.status().unmanagedPods()) {
                List<GrantAnswer.Use> uses = found.gpus().stream()
                        .filter(use -> uuids.contains(use.uuid()))
                        .toList();
                if (!uses.isEmpty()) {
                    requests.add(new Request(
                            found.pod(),
                            suggestedMiB.getOrDefault(
                                    found.pod().uid(), uses.getFirst().vramMiB()),
                            uses.stream().map(GrantAnswer.Use::uuid).toList(),
                            cpuAndMemory(requestsByPodUid.apply(found.pod().uid()))));
                }
            }
        }
        requests.sort(LARGEST_FIRST);
        return requests;
    }

    private NodeState emptied(GpuNodeRecord node, String model) {
        return new NodeState(
                new NodeFacts(node.name(), Map.of(), List.of(), cpuAndMemory(allocatableByNode.apply(node.name()))),
                node.status().gpus().stream()
                        .filter(gpu -> gpu.model().equals(model))
                        .map(gpu -> new Gpu(
                                gpu.index(),
                                gpu.uuid(),
                                model,
                                gpu.usableMiB(),
                                0,
                                "",
                                gpu.exclusiveProcess(),
                                Optional.empty(),
                                List.of()))
                        .toList(),
                List.of(),
                node.spec().policyOrDefaults().maxPodsPerGpu(),
                Optional.empty(),
                false);
    }

    /** A pod that finds no place counts with the GPUs that it holds now. */
    private static int gpusNeeded(Problem problem) {
        ClusterSnapshot snapshot = new ClusterSnapshot();
        for (NodeState node : problem.nodes) {
            snapshot.putNode(node.facts().name(), Optional.of(node.facts()));
            snapshot.putGpuNode(node);
        }
        Transaction transaction = snapshot.begin();
        Set<String> used = new HashSet<>();
        int unplaced = 0;
        for (Request request : problem.requests) {
            PendingWorkload workload = workloadOf(request);
            Assignment place = new NodeAssigner(workload, snapshot, PlacementPolicy.BEST_FIT)
                    .now(snapshot.nodes())
                    .orElse(null);
            if (place == null) {
                unplaced += request.heldGpus.size();
            } else {
                transaction.allocate(
                        place.node(),
                        Allocation.of(workload.key(), workload, place.gpus(), Allocation.State.FIXED, Instant.EPOCH));
                place.gpus().forEach(gpu -> used.add(gpu.uuid()));
            }
        }
        return used.size() + unplaced;
    }

    private static PendingWorkload workloadOf(Request request) {
        PodRef pod = request.pod;
        return new PendingWorkload(
                pod.uid(),
                pod,
                new QueueOrder(0, Instant.EPOCH, pod.uid()),
                PreemptionRank.inNamespace(pod.namespace(), 0),
                new GpuRequirement(new Vram.Size(request.vramMiB), request.heldGpus.size(), false, GpuModels.ANY),
                PodNeeds.of(PodInfo.of(pod.namespace(), request.resources)),
                false,
                false,
                true,
                Map.of(),
                Optional.empty());
    }

    /** The device plugin's resources are left out, because they would keep each pod on a GPU of its own. */
    private static Resources cpuAndMemory(Optional<Resources> all) {
        return all.map(found -> new Resources(Map.of("cpu", found.amount("cpu"), "memory", found.amount("memory"))))
                .orElse(Resources.NONE);
    }
}
