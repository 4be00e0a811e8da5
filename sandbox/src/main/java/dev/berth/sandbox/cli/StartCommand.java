package dev.berth.sandbox.cli;

import dev.berth.sandbox.cluster.Startup;
import dev.berth.sandbox.process.Daemon;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "start", description = "Start a killed part again, with the arguments that it had.")
public final class StartCommand implements Runnable {
    @Mixin
    DirOption where;

    @Mixin
    PartOptions which;

    @Override
    public void run() {
        Startup startup = new Startup();
        for (Daemon daemon : which.daemons(where.running())) {
            if (daemon.isRunning()) {
                startup.say(daemon.name() + " is running already");
            } else {
                startup.start(daemon);
                startup.waitFor(daemon.name() + " to listen", daemon, daemon::isListening);
                startup.say(daemon.name() + " started");
            }
        }
    }
}
