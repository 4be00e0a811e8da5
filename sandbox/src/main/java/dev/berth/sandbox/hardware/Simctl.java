package dev.berth.sandbox.hardware;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.process.CommandResult;
import java.util.List;
import java.util.stream.Stream;

/** Runs {@code berth-simctl}, so that only C knows the layout of a node's hardware file. */
public record Simctl(Install install) {
    public List<String> models() {
        return run(Stream.of("models")).lines().toList();
    }

    public void create(NodeDir node, String model, int gpus) {
        Disk.folder(node.root());
        run(Stream.of("create", node.hardware().toString(), node.name(), model, String.valueOf(gpus)));
    }

    public String smiJson(List<NodeDir> nodes) {
        return run(Stream.concat(
                Stream.of("smi"), nodes.stream().map(node -> node.hardware().toString())));
    }

    public List<SimulatedGpu> smi(List<NodeDir> nodes) {
        return List.of(JsonFiles.parse(smiJson(nodes), SimulatedGpu[].class));
    }

    public void fault(NodeDir node, List<String> arguments) {
        run(Stream.concat(Stream.of("fault", node.hardware().toString()), arguments.stream()));
    }

    private String run(Stream<String> arguments) {
        Stream<String> program =
                Stream.of(install.simBin().resolve("berth-simctl").toString());
        CommandResult outcome =
                CommandResult.of(Stream.concat(program, arguments).toList());
        if (!outcome.succeeded()) {
            throw new SandboxException(
                    outcome.output().replace("berth-simctl: ", "").strip());
        }
        return outcome.output();
    }
}
