package dev.berth.sandbox.cli;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.hardware.KernelFiles;
import dev.berth.sandbox.hardware.Simctl;
import dev.berth.sandbox.hardware.SimulatedGpu;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.Execv;
import dev.berth.sandbox.process.ProcessTree;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "exec", description = "Run a command on a GPU, outside any pod, in the foreground.")
public final class ExecCommand implements Runnable {
    @Mixin
    DirOption where;

    @Option(names = "--node", paramLabel = "N", description = "The node (default: ${DEFAULT-VALUE}).")
    String node = "node-0";

    @Option(names = "--gpu", paramLabel = "I", description = "The GPU's index (default: ${DEFAULT-VALUE}).")
    int gpu;

    @Parameters(paramLabel = "COMMAND", arity = "1..*", description = "Such as: -- berth-sim --vram 4Gi")
    List<String> command = new ArrayList<>();

    @Override
    public void run() {
        SandboxDir dir = where.running();
        Install install = Install.current();
        NodeDir host = dir.node(dir.shape().select(node).getFirst());
        List<SimulatedGpu> gpus = new Simctl(install).smi(List.of(host));
        if (gpu < 0 || gpu >= gpus.size()) {
            throw new SandboxException("%s has no GPU %s; it has %s, counted from 0".formatted(node, gpu, gpus.size()));
        }
        List<String> line = new ArrayList<>(List.of(
                "env",
                "NVIDIA_VISIBLE_DEVICES=" + gpus.get(gpu).uuid(),
                "PATH=" + install.simBin() + ":" + System.getenv("PATH"),
                "LD_LIBRARY_PATH=" + install.simLib()));
        host.driverVariables(NodeDir.LOGIN_CGROUP).forEach((name, value) -> line.add(name + "=" + value));
        line.addAll(command);

        long pid = ProcessHandle.current().pid();
        ProcessTree.of(pid).save(dir.unmanagedProcesses().resolve(pid + ".json"));
        new KernelFiles(host).layProcess(pid, NodeDir.LOGIN_CGROUP);
        Execv.become(line);
    }
}
