package dev.berth.cli.gpu;

import dev.berth.api.GpuStatus;
import dev.berth.cli.model.Machine;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Parameters;

/** The arguments that name GPUs of one node. */
final class CardChoice {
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

    List<GpuStatus> cards(Machine machine) {
        return all() && !machine.status().gpus().isEmpty()
                ? machine.status().gpus()
                : names.stream().map(machine::card).distinct().toList();
    }
}
