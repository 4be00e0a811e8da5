package dev.berth.sandbox.packing;

import dev.berth.api.PodRef;
import dev.berth.api.PowerPolicySpec;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PreemptionRank;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.PodInfo;
import dev.berth.operator.placement.filter.PodNeeds;
import dev.berth.operator.placement.filter.Resources;
import dev.berth.request.GpuModels;
import dev.berth.request.RequestParser;
import dev.berth.request.Vram;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Reads Alibaba's 2023 GPU cluster trace, or another in its columns. */
final class Trace {
    /** The trace gives shares of a GPU, so every GPU is given the same size. */
    static final long GPU_MIB = 16_000;

    private static final long LARGEST = 999_999_999;
    private static final long LATEST = 99_999_999_999L;

    /** A pod. One that needs no GPU asks for no GPUs. */
    record Task(GpuRequirement demand, Resources requests) {
        double gpus() {
            return (double) demand.gpus() * demand.vram().on(GPU_MIB) / GPU_MIB;
        }

        Task onWholeGpus() {
            return new Task(new GpuRequirement(new Vram.WholeGpu(), demand.gpus(), true, demand.models()), requests);
        }

        PodInfo info() {
            return PodInfo.of("trace", requests);
        }

        PendingWorkload waiter(QueueOrder rank, boolean mayPreempt) {
            return new PendingWorkload(
                    rank.uid(),
                    new PodRef("trace", rank.uid(), rank.uid(), null),
                    rank,
                    PreemptionRank.inNamespace("trace", rank.priority()),
                    demand,
                    PodNeeds.of(info()),
                    mayPreempt,
                    true,
                    true,
                    Map.of(),
                    Optional.empty());
        }
    }

    private Trace() {}

    /** A pod that ran, with its times in seconds. */
    record Run(Task task, boolean latencySensitive, long created, long length) {}

    static List<Task> tasks(Path file) {
        return CsvRows.read(file, "cpu_milli", "memory_mib", "num_gpu", "gpu_milli").stream()
                .map(Trace::task)
                .toList();
    }

    /** The pods that asked for a GPU and were scheduled. */
    static List<Run> runs(Path file) {
        return CsvRows.read(
                        file,
                        "cpu_milli",
                        "memory_mib",
                        "num_gpu",
                        "gpu_milli",
                        "qos",
                        "creation_time",
                        "scheduled_time",
                        "deletion_time")
                .stream()
                .filter(row -> !row.text("scheduled_time").isEmpty())
                .map(row -> new Run(
                        task(row),
                        row.text("qos").equalsIgnoreCase("LS"),
                        row.number("creation_time", LATEST),
                        Math.max(1, row.number("deletion_time", LATEST) - row.number("scheduled_time", LATEST))))
                .filter(run -> run.task.gpus() > 0)
                .toList();
    }

    static List<NodeState> hosts(Path file) {
        return hosts(file, 1);
    }

    /** The file's nodes, so many times over. */
    static List<NodeState> hosts(Path file, int copies) {
        List<CsvRows.Row> rows = CsvRows.read(file, "cpu_milli", "memory_mib", "gpu", "model");
        return IntStream.range(0, rows.size() * copies)
                .mapToObj(i -> host("node-" + i, rows.get(i % rows.size())))
                .toList();
    }

    static int gpusOf(List<NodeState> hosts) {
        return hosts.stream().mapToInt(host -> host.gpus().size()).sum();
    }

    private static Task task(CsvRows.Row row) {
        int gpus = (int) row.number("num_gpu", RequestParser.MAX_GPUS);
        long milli = row.number("gpu_milli", 1000);
        GpuModels models = row.text("gpu_spec").isEmpty()
                ? GpuModels.ANY
                : new GpuModels(List.of(row.text("gpu_spec").split("\\|")));
        GpuRequirement demand = milli == 1000
                ? new GpuRequirement(new Vram.WholeGpu(), gpus, true, models)
                : new GpuRequirement(new Vram.Percent(milli * 1000), milli == 0 ? 0 : gpus, false, models);
        return new Task(demand, resources(row));
    }

    private static NodeState host(String name, CsvRows.Row row) {
        List<Gpu> gpus = IntStream.range(0, (int) row.number("gpu", RequestParser.MAX_GPUS))
                .mapToObj(i -> new Gpu(
                        i, name + "/" + i, row.text("model"), GPU_MIB, 0, "", false, Optional.empty(), List.of()))
                .toList();
        return new NodeState(
                new NodeFacts(name, Map.of(), List.of(), resources(row)),
                gpus,
                List.of(),
                PowerPolicySpec.DEFAULTS.maxPodsPerGpu(),
                Optional.empty(),
                false);
    }

    private static Resources resources(CsvRows.Row row) {
        return new Resources(Map.of(
                "cpu",
                row.number("cpu_milli", LARGEST),
                "memory",
                row.number("memory_mib", LARGEST) * 1024 * 1024 * 1000));
    }
}
