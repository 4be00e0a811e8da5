package dev.berth.cli.gpu;

import dev.berth.api.IgnoredProcess;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.GpuNodeView;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine.Parameters;

/** The arguments that name a process on a GPU, and the changes of its entry. */
final class ProcessArguments {
    private static final long HIGHEST_PID = 4_194_304;

    @Parameters(index = "0", paramLabel = "NODE", description = "The node.")
    private String node = "";

    @Parameters(index = "1", paramLabel = "GPU", description = "An index or a UUID.")
    private String gpu = "";

    @Parameters(index = "2", paramLabel = "PID", description = "The process's ID on the node, as top shows it.")
    private long pid;

    String node() {
        return node;
    }

    /** An index is taken as it is, so that an entry for a GPU that is not there can be removed. */
    IgnoredProcess entry(GpuNodeView node) {
        if (pid < 1 || pid > HIGHEST_PID) {
            throw new CliException(pid + " is not a PID; kubectl berth top " + node + " lists the processes");
        }
        return new IgnoredProcess(
                gpu.matches("\\d{1,4}") ? Integer.parseInt(gpu) : node.gpu(gpu).index(), pid);
    }

    /** Entries whose process has ended are dropped on the way. */
    static Map<String, List<?>> adding(GpuNodeView node, IgnoredProcess entry) {
        return Map.of(
                "ignoredProcesses",
                Stream.concat(
                                node.spec().ignoredProcesses().stream()
                                        .filter(other ->
                                                !state(node, other).equals(Optional.of(IgnoredProcess.State.Lapsed))),
                                Stream.of(entry))
                        .distinct()
                        .toList());
    }

    static Map<String, List<?>> removing(GpuNodeView node, IgnoredProcess entry) {
        return Map.of(
                "ignoredProcesses",
                node.spec().ignoredProcesses().stream()
                        .filter(other -> !other.equals(entry))
                        .toList());
    }

    static Optional<IgnoredProcess.State> state(GpuNodeView node, IgnoredProcess entry) {
        return node.status().ignoredProcesses().stream()
                .filter(report -> report.entry().equals(entry))
                .findFirst()
                .map(IgnoredProcess.Report::state);
    }
}
