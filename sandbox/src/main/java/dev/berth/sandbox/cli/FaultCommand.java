package dev.berth.sandbox.cli;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.hardware.Simctl;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.home.SandboxSpec;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "fault", description = "Inject a fault into the simulated driver, or clear the faults.")
public final class FaultCommand implements Runnable {
    @Mixin
    DirOption where;

    @Option(names = "--node", paramLabel = "N", description = "The node (default: all).")
    @Nullable
    String node;

    @Option(names = "--gpu", paramLabel = "I", description = "The GPU's index (default: all).")
    @Nullable
    Integer gpu;

    @Parameters(
            paramLabel = "FAULT",
            arity = "1..*",
            description = {
                "For a GPU: error CALL CODE, hang CALL, xid NUMBER, ecc COUNT, lost, mig, leak.",
                "An administrator's settings: compute-mode MODE, lock-clocks MIN MAX, power-limit WATTS.",
                "For a node: no-driver, reload, driver-version VERSION, corrupt-restores.",
                "To connect GPUs such as 0,1, which the agent sees after a reload: nvlink GPUS, pcie-switch GPUS.",
                "To end faults: clear. To reset a GPU that no process has open: reset."
            })
    List<String> fault = new ArrayList<>();

    @Override
    public void run() {
        SandboxDir dir = where.running();
        if (dir.shape().agents() == SandboxSpec.Agents.LIGHT) {
            throw new SandboxException("with --light the agents don't go through NVML, so they would see no fault");
        }
        List<String> arguments = new ArrayList<>(gpu == null ? List.of() : List.of("--gpu", gpu.toString()));
        arguments.addAll(fault);
        Simctl simctl = new Simctl(Install.current());
        dir.shape().select(node).forEach(name -> simctl.fault(dir.node(name), arguments));
    }
}
