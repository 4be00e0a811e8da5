package dev.berth.sandbox.cluster;

import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.CommandResult;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs kubectl as the sandbox's administrator, with a discovery cache of the sandbox's own. */
record Kubectl(SandboxDir dir) {
    CommandResult run(String input, String... arguments) {
        List<String> command =
                new ArrayList<>(List.of("kubectl", "--kubeconfig=" + dir.kubeconfig(), "--cache-dir=" + cache()));
        command.addAll(List.of(arguments));
        return CommandResult.of(new ProcessBuilder(command), input);
    }

    /** The manifests are the project's own, and checking them would first download the server's whole schema. */
    void apply(String manifests) {
        run(manifests, "apply", "--validate=false", "--openapi-patch=false", "--filename=-")
                .orThrow();
    }

    /** Whether a kubectl that has cached nothing finds the resources. */
    boolean resolves(String resources) {
        Disk.delete(cache());
        return run("", "get", resources).succeeded();
    }

    private Path cache() {
        return dir.secrets().resolve("kubectl-cache");
    }
}
