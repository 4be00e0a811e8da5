package dev.berth.sandbox.bench;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.hardware.Simctl;
import dev.berth.sandbox.hardware.SimulatedGpu;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.JsonFiles;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "watchdog",
        description =
                "Time the emergency checkpoint, from the critical threshold to the signal, in a sandbox of its own.")
public final class WatchdogCommand implements Callable<Integer> {
    private static final int MOST_SAMPLES = 2000;

    enum Format {
        TABLE,
        JSON
    }

    record Result(int samples, double meanMs, double p50Ms, double p99Ms, double maxMs, long failedAllocations) {}

    @Option(
            names = "--samples",
            paramLabel = "N",
            description = "How many jobs cross the threshold (default: ${DEFAULT-VALUE}).")
    int samples = 200;

    @Option(
            names = {"-o", "--output"},
            description = "table (the default) or json.")
    Format format = Format.TABLE;

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxException.requireRange("--samples", samples, MOST_SAMPLES);
        Result result;
        try (TemporarySandbox sandbox = new TemporarySandbox("--gpus=16")) {
            Timings delays = Timings.of(new GrowingJobs(sandbox.client(), sandbox.dir()).delaysMs(samples));
            result = new Result(
                    samples,
                    delays.meanMs(),
                    delays.p50Ms(),
                    delays.p99Ms(),
                    delays.maxMs(),
                    new Simctl(Install.current())
                            .smi(sandbox.dir().nodes()).stream()
                                    .mapToLong(SimulatedGpu::failedAllocations)
                                    .sum());
        }
        System.out.println(
                format == Format.JSON
                        ? JsonFiles.format(result)
                        : "%s samples: mean %s ms, p50 %s ms, p99 %s ms, max %s ms; %s failed allocations"
                                .formatted(
                                        samples,
                                        result.meanMs(),
                                        result.p50Ms(),
                                        result.p99Ms(),
                                        result.maxMs(),
                                        result.failedAllocations()));
        return 0;
    }
}
