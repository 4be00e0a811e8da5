package dev.berth.sandbox.cli;

import dev.berth.sandbox.cluster.Lifecycle;
import dev.berth.sandbox.home.SandboxDir;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "down", description = "End all that 'up' started. The logs stay.")
public final class DownCommand implements Runnable {
    @Mixin
    DirOption where;

    @Override
    public void run() {
        SandboxDir dir = where.dir();
        boolean wasUp = Lifecycle.isUp(dir);
        if (dir.isSandbox()) {
            Lifecycle.down(dir);
        }
        System.err.println(
                "[sandbox] " + (wasUp ? "down; the logs are in " + dir.logs() : "nothing is up in " + dir.root()));
    }
}
