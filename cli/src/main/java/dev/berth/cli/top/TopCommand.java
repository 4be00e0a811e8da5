package dev.berth.cli.top;

import dev.berth.cli.kube.Api;
import dev.berth.cli.kube.Cluster;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.Machine;
import dev.berth.cli.model.Visible;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Polling;
import dev.berth.cli.shell.Screen;
import dev.berth.cli.shell.Subcommand;
import java.time.Duration;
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

    @Mixin
    private Output output;

    @Override
    protected int run() {
        if (interval.compareTo(SHORTEST_INTERVAL) < 0) {
            throw new CliException("--interval is too short; write 200ms or more");
        }
        Screen screen = screen();
        Top top = read();
        output.show(screen, top, TopView.lines(top));
        while (watch && !screen.closed()) {
            Polling.pause(interval);
            try {
                Top next = read();
                if (!next.equals(top)) {
                    screen.clear();
                    output.show(screen, next, TopView.lines(next));
                    top = next;
                }
            } catch (CliException e) {
                // A watch outlives a restart of the API server.
                screen.remark("Not up to date: " + e.getMessage());
            }
        }
        return 0;
    }

    private Top read() {
        Cluster cluster = cluster();
        Optional<String> only = options().namespace().filter(_ -> !everywhere);
        Optional<List<Machine>> machines =
                everywhere ? Optional.of(cluster.machines(nodes)) : Api.ifAllowed(() -> cluster.machines(nodes));
        return machines.isEmpty()
                ? Top.ofNamespace(cluster.namespace(), cluster.workloadsHere(), nodes)
                : Top.ofCluster(
                        machines.get(),
                        Api.ifAllowed(cluster::visibleWorkloads)
                                .map(Visible::workloads)
                                .orElse(List.of()),
                        only);
    }
}
