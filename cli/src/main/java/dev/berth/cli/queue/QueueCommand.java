package dev.berth.cli.queue;

import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.GpuQueueView;
import dev.berth.cli.model.VisibleWorkloads;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Line;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "queue", description = "List the waiting workloads in order, and each GpuQueue's use and share.")
public final class QueueCommand extends Subcommand {
    /** With no GpuQueue in sight, {@code placesAmong} is "cluster" and {@code queues} is absent. Otherwise it is "queue". */
    record Listing(
            String placesAmong,
            List<QueueEntry> waiting,
            @Nullable List<QueueShare> queues) {}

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
        List<GpuQueueView> queues = cluster.visibleQueues();
        Optional<String> own = visible.workloads().stream()
                .filter(each -> each.namespace().equals(cluster.namespace())
                        && !each.state().finished())
                .flatMap(each -> Stream.ofNullable(each.status().queue()))
                .findFirst();
        List<QueueShare> shares =
                everywhere ? QueueShare.all(queues) : QueueShare.above(cluster.namespace(), own, queues);
        boolean divided = !queues.isEmpty() || all.stream().anyMatch(each -> each.queue() != null);
        List<Line> lines = new ArrayList<>(QueueEntry.table(shown, Instant.now()));
        if (!lines.isEmpty() && !shares.isEmpty()) {
            lines.add(Line.EMPTY);
        }
        lines.addAll(QueueShare.table(shares));
        output.show(terminal(), new Listing(divided ? "queue" : "cluster", shown, divided ? shares : null), lines);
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
        own.filter(_ -> queues.isEmpty())
                .ifPresent(name -> terminal()
                        .remark("The namespace is in the GpuQueue " + name
                                + ". To see its share, you need the right to list gpuqueues."));
        if (all.size() > shown.size()) {
            terminal().remark("Other namespaces have " + (all.size() - shown.size()) + " waiting; add -A to see them.");
        }
        return 0;
    }
}
