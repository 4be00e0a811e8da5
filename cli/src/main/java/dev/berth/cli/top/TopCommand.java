package dev.berth.cli.top;

import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.model.VisibleWorkloads;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Polling;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.shell.Terminal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "top", description = "Show each GPU with its memory, pods, phase and power.")
public final class TopCommand extends Subcommand {
    private static final Duration SHORTEST_INTERVAL = Duration.ofMillis(200);

    @Parameters(paramLabel = "NODE", arity = "0..*", description = "Default: every GPU node.")
    private List<String> nodes = new ArrayList<>();

    @Option(
            names = {"-w", "--watch"},
            description = "Keep it up to date, until interrupted.")
    private boolean watch;

    @Option(names = "--interval", paramLabel = "TIME", description = "Between the readings of a watch. Default: 2s.")
    private Duration interval = Duration.ofSeconds(2);

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "List every namespace's pods, as it does without -n.")
    private boolean everywhere;

    @Option(names = "--idle", description = "List only the pods that hold a grant and do no GPU work.")
    private boolean idle;

    @Mixin
    private Output output;

    @Override
    protected int run() {
        if (interval.compareTo(SHORTEST_INTERVAL) < 0) {
            throw new CliException("--interval is too short; write 200ms or more");
        }
        Terminal terminal = terminal();
        TopReport top = read();
        show(terminal, top);
        while (watch && !terminal.closed()) {
            Polling.pause(interval);
            try {
                TopReport next = read();
                if (!next.equals(top)) {
                    terminal.clear();
                    show(terminal, next);
                    top = next;
                }
            } catch (CliException e) {
                // A watch outlives a restart of the API server.
                terminal.remark("Not up to date: " + e.getMessage());
            }
        }
        return 0;
    }

    private void show(Terminal terminal, TopReport top) {
        if (idle) {
            IdleReport report = IdleReport.of(top);
            output.show(terminal, report, report.lines(Instant.now()));
        } else {
            output.show(terminal, top, TopView.lines(top));
        }
    }

    private TopReport read() {
        BerthClient cluster = cluster();
        Optional<String> only = options().namespace().filter(_ -> !everywhere);
        Optional<List<GpuNodeView>> gpuNodes =
                everywhere ? Optional.of(cluster.gpuNodes(nodes)) : ApiClient.ifAllowed(() -> cluster.gpuNodes(nodes));
        return gpuNodes.isEmpty()
                ? TopReport.ofNamespace(cluster.namespace(), cluster.workloadsHere(), nodes)
                : TopReport.ofCluster(
                        gpuNodes.get(),
                        ApiClient.ifAllowed(cluster::visibleWorkloads)
                                .map(VisibleWorkloads::workloads)
                                .orElse(List.of()),
                        only);
    }
}
