package dev.berth.cli.shell;

import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** Connects when the cluster is first needed, and disconnects afterwards. */
public abstract class Subcommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    private @Nullable ApiClient api;

    /** Returns the exit status. */
    protected abstract int run();

    @Override
    public final Integer call() {
        try {
            return run();
        } finally {
            if (api != null) {
                api.close();
            }
        }
    }

    protected final ClusterOptions options() {
        return (ClusterOptions) spec.root().userObject();
    }

    protected final BerthClient cluster() {
        if (api == null) {
            api = new ApiClient(options().connection(), warning -> terminal().remark("Warning: " + warning));
        }
        return options().cluster(api);
    }

    protected final Terminal terminal() {
        CommandLine line = spec.commandLine();
        return new Terminal(
                line.getOut(),
                line.getErr(),
                onTerminal(),
                line.getColorScheme().ansi().enabled());
    }

    @SuppressWarnings("SystemConsoleNull") // Since Java 25 there is no console without a terminal.
    public static boolean onTerminal() {
        return System.console() != null && System.console().isTerminal();
    }
}
