package dev.berth.cli.gpu;

import dev.berth.api.GpuStatus;
import dev.berth.cli.model.GpuNodeView;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Parameters;

/** The arguments that name GPUs of one node. */
final class GpuArguments {
    @Parameters(index = "0", paramLabel = "NODE", description = "The node.")
    private String node = "";

    @Parameters(index = "1..*", arity = "1..*", paramLabel = "GPU", description = "An index, a UUID, or \"all\".")
    private List<String> names = new ArrayList<>();

    String node() {
        return node;
    }

    boolean all() {
        return names.contains("all");
    }

    List<String> names() {
        return names;
    }

    List<GpuStatus> gpus(GpuNodeView node) {
        return all() && !node.status().gpus().isEmpty()
                ? node.status().gpus()
                : names.stream().map(node::gpu).distinct().toList();
    }
}
