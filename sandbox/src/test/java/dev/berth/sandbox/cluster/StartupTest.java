package dev.berth.sandbox.cluster;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.Daemon;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StartupTest {
    @TempDir
    Path root;

    @Test
    void aClashMeansAnotherTryAndAnyOtherEndShowsTheLog() {
        Startup startup = new Startup();
        Daemon daemon = new Daemon(new SandboxDir(root), "server");
        Deque<String> lastWords = new ArrayDeque<>(List.of("bind: address already in use", "bad flag"));

        assertThatThrownBy(() -> startup.onFreePort(daemon, port -> {
                    startup.start(daemon.define(List.of("echo", lastWords.remove()), Map.of(), root, port));
                    startup.waitFor("the server", daemon, () -> false);
                }))
                .hasMessageStartingWith("server ended while starting")
                .hasMessageEndingWith("bad flag");
    }
}
