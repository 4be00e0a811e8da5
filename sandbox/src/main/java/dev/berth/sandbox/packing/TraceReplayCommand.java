package dev.berth.sandbox.packing;

import dev.berth.operator.placement.NodeState;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.bench.ResultOption;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "replay",
        description = "Play a trace in time on a small cluster, with shared GPUs and with whole ones.")
public final class TraceReplayCommand implements Runnable {
    record Result(int gpus, TraceReplay.Result shared, TraceReplay.Result wholeGpus) {}

    @Option(
            names = "--pods",
            required = true,
            paramLabel = "FILE",
            description = "As for packing, with qos, creation_time, scheduled_time and deletion_time.")
    Path pods = Path.of("");

    @Option(names = "--nodes", required = true, paramLabel = "FILE", description = "As for packing.")
    Path nodes = Path.of("");

    @Option(
            names = "--take",
            paramLabel = "N",
            description = "The cluster is the first N of the nodes with most GPUs (default: ${DEFAULT-VALUE}).")
    int take = 6;

    @Mixin
    ResultOption output;

    @Override
    public void run() {
        List<NodeState> all = Trace.hosts(nodes);
        SandboxException.requireRange("--take", take, all.size());
        List<NodeState> hosts = all.stream()
                .sorted(Comparator.comparingInt(host -> -host.gpus().size()))
                .limit(take)
                .toList();
        List<Trace.Run> runs = Trace.runs(pods);
        List<Trace.Run> whole = runs.stream()
                .map(run ->
                        new Trace.Run(run.task().onWholeGpus(), run.latencySensitive(), run.created(), run.length()))
                .toList();
        output.print(new Result(Trace.gpusOf(hosts), TraceReplay.of(hosts, runs), TraceReplay.of(hosts, whole)));
    }
}
