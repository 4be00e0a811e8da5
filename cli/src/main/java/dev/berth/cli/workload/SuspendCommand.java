package dev.berth.cli.workload;

import dev.berth.api.WorkloadState;
import dev.berth.cli.kube.Cluster;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.Workload;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Polling;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Json;
import dev.berth.cli.text.Line;
import dev.berth.request.Durations;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Sets or clears {@code spec.suspend}. */
public abstract class SuspendCommand extends Subcommand {
    @Command(name = "suspend", description = "Have workloads checkpoint and give up their GPUs.")
    public static final class Suspend extends SuspendCommand {
        public Suspend() {
            super(true);
        }
    }

    @Command(name = "resume", description = "Queue suspended workloads again, at their old places.")
    public static final class Resume extends SuspendCommand {
        public Resume() {
            super(false);
        }
    }

    @Parameters(paramLabel = "WORKLOAD", arity = "1..*", description = "GpuWorkloads, or their pods.")
    private List<String> names = new ArrayList<>();

    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            description = "How long to wait for each to follow; 0 does not wait. Default: 6m.")
    private Duration timeout = Duration.ofMinutes(6);

    @Mixin
    private Output output;

    private final boolean suspend;

    private SuspendCommand(boolean suspend) {
        this.suspend = suspend;
    }

    @Override
    protected int run() {
        Cluster cluster = cluster();
        // Every name is checked before any workload is changed.
        List<Workload> workloads = names.stream().map(cluster::workload).toList();
        workloads.forEach(SuspendCommand::check);
        workloads.forEach(workload ->
                cluster.api().merge(Cluster.path(workload), Json.tree(Map.of("spec", Map.of("suspend", suspend)))));
        List<Workload> after = workloads.stream()
                .map(workload -> Polling.until(timeout, () -> cluster.reread(workload), this::followed))
                .toList();
        List<Standing> standings = after.stream().map(Standing::of).toList();
        output.show(screen(), standings, after.stream().map(this::line).toList());
        if (!timeout.isZero() && !after.stream().allMatch(this::followed)) {
            throw new CliException("not done within " + Durations.format(timeout)
                    + "; the request stands, and kubectl berth why follows it");
        }
        return 0;
    }

    private static void check(Workload workload) {
        if (workload.mirror()) {
            throw new CliException(workload.name()
                    + " only mirrors a pod; suspend or scale the pod's own controller, such as its Job or Deployment");
        }
        if (workload.state().finished()) {
            throw new CliException(workload.name() + " has already " + workload.state()
                    + "; start it anew with kubectl berth run or kubectl apply");
        }
    }

    private boolean followed(Workload workload) {
        return workload.state().finished()
                || (Standing.settled(workload) && suspend == (workload.state() == WorkloadState.Suspended));
    }

    private Line line(Workload workload) {
        if (!followed(workload)) {
            return Line.of(workload.name() + " is being " + (suspend ? "suspended." : "resumed."));
        }
        return workload.state() == WorkloadState.Suspended
                ? Line.of(workload.name() + " is Suspended.")
                : Standing.of(workload).line();
    }
}
