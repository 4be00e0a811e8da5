package dev.berth.cli.workload;

import dev.berth.api.FreezeReasons;
import dev.berth.api.WorkloadState;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Polling;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Line;
import dev.berth.request.Durations;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Sets or clears {@code spec.suspend}. */
public abstract class SuspendCommand extends Subcommand {
    @Command(name = "suspend", description = "Checkpoint or freeze workloads, and release their GPUs.")
    public static final class Suspend extends SuspendCommand {
        public Suspend() {
            super(true);
        }
    }

    @Command(name = "resume", description = "Queue suspended or idle frozen workloads again, at their old places.")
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
        BerthClient cluster = cluster();
        List<WorkloadView> workloads = names.stream().map(cluster::workload).toList();
        SuspendWriter.write(cluster, workloads, suspend);
        List<WorkloadView> after = workloads.stream()
                .map(workload -> Polling.until(timeout, () -> cluster.reread(workload), this::followed))
                .toList();
        List<WorkloadSummary> summaries =
                after.stream().map(WorkloadSummary::of).toList();
        output.show(terminal(), summaries, after.stream().map(this::line).toList());
        if (!timeout.isZero() && !after.stream().allMatch(this::followed)) {
            throw new CliException("not done within " + Durations.format(timeout)
                    + "; the request stands, and kubectl berth why follows it");
        }
        for (WorkloadView workload : after) {
            if (suspend && workload.reason().equals(FreezeReasons.REFUSED)) {
                throw new CliException(workload.name() + " is left running; the request stands until you resume it");
            }
        }
        return 0;
    }

    private boolean followed(WorkloadView workload) {
        boolean suspended = workload.state() == WorkloadState.Suspended
                || (workload.state() == WorkloadState.Frozen
                        && workload.reason().equals(FreezeReasons.SUSPENDED))
                || (suspend && workload.reason().equals(FreezeReasons.REFUSED));
        boolean passing =
                !suspend && Set.of(FreezeReasons.IDLE, FreezeReasons.THAWING).contains(workload.reason());
        return workload.state().finished() || (WorkloadSummary.settled(workload) && suspend == suspended && !passing);
    }

    private Line line(WorkloadView workload) {
        if (!followed(workload)) {
            return Line.of(workload.name() + " is being " + (suspend ? "suspended." : "resumed."));
        }
        return workload.state() == WorkloadState.Suspended
                ? Line.of(workload.name() + " is Suspended.")
                : WorkloadSummary.of(workload).line();
    }
}
