package dev.berth.sandbox.cli;

import dev.berth.sandbox.process.Daemon;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "kill", description = "Send SIGKILL to the operator, the agents or a part of the control plane.")
public final class KillCommand implements Runnable {
    @Mixin
    DirOption where;

    @Mixin
    PartOptions which;

    @Override
    public void run() {
        for (Daemon daemon : which.daemons(where.running())) {
            boolean wasRunning = daemon.isRunning();
            daemon.kill();
            System.err.println("[sandbox] " + daemon.name() + (wasRunning ? " killed" : " was not running"));
        }
    }
}
