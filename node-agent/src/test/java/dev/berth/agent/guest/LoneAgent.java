package dev.berth.agent.guest;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** The agent's CPU scheduling in a process of its own, to be killed. */
final class LoneAgent {
    private LoneAgent() {}

    static Process start() {
        List<String> command = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/java"));
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), LoneAgent.class.getName()));
        try {
            return new ProcessBuilder(command).inheritIO().start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static void main(String[] arguments) {
        Guest guest = new Guest();
        while (true) {
            guest.schedule();
            Guest.sleep(0.5);
        }
    }
}
