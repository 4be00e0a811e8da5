package dev.berth.sandbox.e2e;

import java.util.List;

/**
 * The sandbox that {@link IsolatedSuite} tests use in turn. It has three T4 nodes and the default settings. A test may kill
 * its parts, and must start them again. It goes down with the JVM.
 */
final class IsolatedSandbox {
    static final Sandbox SANDBOX = Sandbox.up("--nodes=3");

    private IsolatedSandbox() {}

    static Team team(int node) {
        return new Team(SANDBOX, List.of("node-" + node), () -> {});
    }
}
