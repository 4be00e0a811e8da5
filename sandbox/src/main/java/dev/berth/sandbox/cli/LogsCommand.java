package dev.berth.sandbox.cli;

import dev.berth.sandbox.SandboxException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "logs", description = "Print what a pod's containers printed, also after the pod is gone.")
public final class LogsCommand implements Callable<Integer> {
    @Mixin
    DirOption where;

    @Parameters(paramLabel = "POD", description = "The pod's name.")
    String pod = "";

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NS",
            description = "Its namespace (default: ${DEFAULT-VALUE}).")
    String namespace = "default";

    @Override
    public Integer call() throws IOException {
        Path log = where.dir().podLog(namespace, pod.replaceFirst("^pods?/", ""));
        if (!Files.exists(log)) {
            throw new SandboxException("no pod '%s' of namespace '%s' has reached a node in %s"
                    .formatted(pod, namespace, where.dir().root()));
        }
        Files.copy(log, System.out);
        System.out.flush();
        return 0;
    }
}
