package dev.berth.sandbox.cli;

import dev.berth.sandbox.hardware.Simctl;
import dev.berth.sandbox.hardware.SimulatedGpu;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.NodeDir;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "smi", description = "Show the simulated hardware's own truth.")
public final class SmiCommand implements Runnable {
    private static final String ROW = "%-10s %3s  %-24s %9s %9s %9s %6s %5s %6s%n";

    enum Format {
        TABLE,
        JSON
    }

    @Mixin
    DirOption where;

    @Option(
            names = {"-o", "--output"},
            description = "table (the default) or json.")
    Format format = Format.TABLE;

    @Override
    public void run() {
        Simctl simctl = new Simctl(Install.current());
        List<NodeDir> nodes = where.dir().nodes();
        if (format == Format.JSON) {
            System.out.print(simctl.smiJson(nodes));
            return;
        }
        System.out.printf(ROW, "NODE", "GPU", "MODEL", "TOTAL MiB", "USED MiB", "PEAK MiB", "FAILED", "UTIL", "WATTS");
        for (SimulatedGpu gpu : simctl.smi(nodes)) {
            System.out.printf(
                    ROW,
                    gpu.node(),
                    gpu.index(),
                    gpu.model(),
                    gpu.totalMiB(),
                    gpu.usedMiB(),
                    gpu.peakUsedMiB(),
                    gpu.failedAllocations(),
                    gpu.utilizationPercent() + "%",
                    gpu.powerW());
        }
    }
}
