package dev.berth.cli.dashboard;

import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.usage.UsageReader;
import java.io.IOException;
import java.time.InstantSource;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "dashboard", description = "Serve a live page of the GPUs, the queues, the workloads and their usage.")
public final class DashboardCommand extends Subcommand {
    private static final int HIGHEST_PORT = 65_535;

    @Option(names = "--port", paramLabel = "N", description = "The port on 127.0.0.1. Default: any free one.")
    private int port;

    @Option(names = "--no-open", description = "Print the URL, and open no browser.")
    private boolean noOpen;

    @Override
    protected int run() {
        if (port < 0 || port > HIGHEST_PORT) {
            throw new CliException("--port: " + port + " is not a port; write one from 1 to " + HIGHEST_PORT);
        }
        BerthClient cluster = cluster();
        LiveTables tables = new LiveTables();
        WorkloadHistory history = new WorkloadHistory(InstantSource.system());
        UsageApi usage = new UsageApi(new UsageReader(cluster), options().namespace(), InstantSource.system());
        try (DashboardServer server = new DashboardServer(port, tables, new WorkloadApi(cluster, history), usage);
                ClusterWatcher watcher = new ClusterWatcher(cluster, options().namespace(), tables, history)) {
            watcher.checkConnection();
            terminal().print(server.url());
            terminal()
                    .remark(
                            "Anybody on this machine who has this URL acts with your credentials. Press Ctrl-C to stop.");
            if (!noOpen) {
                open(server.url());
            }
            watcher.run(options().connection());
        }
        return 0;
    }

    private void open(String url) {
        try {
            var _ = BrowserLauncher.ofSystem().open(url);
        } catch (IOException _) {
            terminal().remark("No browser could be started; open the URL yourself.");
        }
    }
}
