package dev.berth.sandbox.packing;

import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.request.InvalidValueException;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.JsonFiles;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "packing",
        description =
                "Fill a cluster from a trace with the shipped planner, and report how much of its GPU capacity is allocated.")
public final class PackingCommand implements Runnable {
    record Result(double allocatedPercent, List<Double> bySeed) {}

    enum Format {
        TABLE,
        JSON
    }

    @Option(
            names = "--pods",
            required = true,
            paramLabel = "FILE",
            description = "CSV with cpu_milli, memory_mib, num_gpu, gpu_milli, and perhaps gpu_spec.")
    Path pods = Path.of("");

    @Option(
            names = "--nodes",
            required = true,
            paramLabel = "FILE",
            description = "CSV with cpu_milli, memory_mib, gpu and model.")
    Path nodes = Path.of("");

    @Option(names = "--seeds", description = "Runs to take the mean of (default: 10).")
    int seeds = 10;

    @Option(names = "--placement", description = "fragmentation-aware (the default), best-fit or spread.")
    String placement = "fragmentation-aware";

    @Option(
            names = {"-o", "--output"},
            description = "table (the default) or json.")
    Format format = Format.TABLE;

    @Override
    public void run() {
        PlacementPolicy chosen;
        try {
            chosen = PlacementPolicy.named(placement);
        } catch (InvalidValueException e) {
            throw new SandboxException("--placement: " + e.getMessage(), e);
        }
        List<NodeState> hosts = Trace.hosts(nodes);
        List<Trace.Task> tasks = Trace.tasks(pods);
        if (seeds < 1 || Trace.gpusOf(hosts) == 0 || tasks.stream().allMatch(task -> task.gpus() == 0)) {
            throw new SandboxException(
                    "there must be at least one seed, one node with a GPU, and one pod that asks for one");
        }
        double[] shares = IntStream.range(0, seeds)
                .parallel()
                .mapToDouble(seed -> PackingExperiment.allocated(hosts, tasks, chosen, seed))
                .toArray();
        Result result = new Result(
                percent(Arrays.stream(shares).average().orElseThrow()),
                Arrays.stream(shares).mapToObj(PackingCommand::percent).toList());
        System.out.println(
                format == Format.JSON
                        ? JsonFiles.format(result)
                        : result.allocatedPercent() + "% allocated; by seed: " + result.bySeed());
    }

    private static double percent(double share) {
        return Math.round(share * 10_000) / 100.0;
    }
}
