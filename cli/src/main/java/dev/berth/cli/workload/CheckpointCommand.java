package dev.berth.cli.workload;

import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Line;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "checkpoint", description = "Ask a running workload to store a checkpoint, without evicting it.")
public final class CheckpointCommand extends Subcommand {
    @Parameters(paramLabel = "WORKLOAD", description = "A GpuWorkload, or any pod of Berth's.")
    private String name = "";

    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            description = "Default: the workload's checkpoint grace, and 30s.")
    private @Nullable Duration timeout;

    @Mixin
    private Output output;

    @Override
    protected int run() {
        BerthClient cluster = cluster();
        CheckpointRequester.Result result =
                CheckpointRequester.request(cluster, cluster.workload(name), Optional.ofNullable(timeout));
        output.show(terminal(), result, result.stored() ? List.of(Line.of(result.message())) : List.of());
        if (!result.stored()) {
            throw new CliException(result.message());
        }
        return 0;
    }
}
