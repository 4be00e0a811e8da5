package dev.berth.agent.app;

import static java.util.Objects.requireNonNull;

import java.io.BufferedReader;
import java.io.IOException;

/** A real process that counts the signals it catches. */
final class ShellJob implements AutoCloseable {
    private final Process shell;
    private final BufferedReader output;

    ShellJob() throws IOException {
        // While it waits in "read", bash runs a trap as soon as the signal arrives.
        shell = new ProcessBuilder("bash", "-c", "caught=0; while read -r line; do eval \"$line\"; done").start();
        output = shell.inputReader();
        caught();
    }

    long pid() {
        return shell.pid();
    }

    ShellJob trap(String signal) throws IOException {
        ask("trap 'caught=$((caught + 1))' " + signal + "; echo trapped");
        return this;
    }

    /** Counts every signal that was sent before this call. Fails if the process has died. */
    int caught() throws IOException {
        ask("echo traps have run");
        return Integer.parseInt(ask("echo $caught"));
    }

    @Override
    public void close() {
        shell.destroyForcibly().onExit().join();
    }

    private String ask(String command) throws IOException {
        shell.outputWriter().write(command + "\n");
        shell.outputWriter().flush();
        return requireNonNull(output.readLine(), "the process has died");
    }
}
