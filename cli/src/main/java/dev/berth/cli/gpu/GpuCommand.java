package dev.berth.cli.gpu;

import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
        name = "gpu",
        description = "Take GPUs out of service, or ignore an unmanaged process.",
        subcommands = {
            CordonCommand.Cordon.class,
            CordonCommand.Uncordon.class,
            DrainCommand.class,
            IgnoreCommand.class,
            UnignoreCommand.class,
            IgnoredCommand.class
        })
public final class GpuCommand implements Runnable {
    @Spec
    private CommandSpec spec;

    @Override
    public void run() {
        spec.commandLine().usage(spec.commandLine().getOut());
    }
}
