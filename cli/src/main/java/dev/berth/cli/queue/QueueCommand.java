package dev.berth.cli.queue;

import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.VisibleWorkloads;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "queue", description = "List the waiting workloads, in the order that they are served.")
public final class QueueCommand extends Subcommand {
    /** {@code placesAmong} is always "cluster". */
    record Listing(String placesAmong, List<QueueEntry> waiting) {}

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "List every namespace's.")
    private boolean everywhere;

    @Mixin
    private Output output;

    @Override
    protected int run() {
        BerthClient cluster = cluster();
        VisibleWorkloads visible = everywhere
                ? new VisibleWorkloads(cluster.allWorkloads(), Optional.empty())
                : cluster.visibleWorkloads();
        List<QueueEntry> all = QueueEntry.inOrder(visible.workloads());
        List<QueueEntry> shown = all.stream()
                .filter(each -> everywhere || each.namespace().equals(cluster.namespace()))
                .toList();
        output.show(terminal(), new Listing("cluster", shown), QueueEntry.table(shown, Instant.now()));
        if (output.json()) {
            return 0;
        }
        if (shown.isEmpty()) {
            terminal()
                    .remark(
                            everywhere
                                    ? "Nothing waits."
                                    : "Nothing waits in the namespace " + cluster.namespace() + ".");
        }
        if (all.size() > shown.size()) {
            terminal().remark("Other namespaces have " + (all.size() - shown.size()) + " waiting; add -A to see them.");
        }
        return 0;
    }
}
