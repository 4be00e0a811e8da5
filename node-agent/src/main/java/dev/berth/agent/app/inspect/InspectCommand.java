package dev.berth.agent.app.inspect;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berth.agent.app.AgentOptions;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.nvml.NvmlDriver;
import dev.berth.agent.gpu.nvml.NvmlTimeouts;
import dev.berth.agent.host.ProcFiles;
import dev.berth.agent.telemetry.PidResolver;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "inspect", description = "Prints each GPU of this machine. Needs no cluster, and changes nothing.")
public final class InspectCommand implements Callable<Integer> {
    enum Format {
        text,
        json
    }

    @Spec
    private CommandSpec command;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text or json. Default: ${DEFAULT-VALUE}.")
    private Format format = Format.text;

    @Option(names = "--proc-root", paramLabel = "DIR", description = "The host's /proc. Default: ${DEFAULT-VALUE}.")
    private Path procRoot = Path.of("/proc");

    @Option(
            names = "--expect",
            paramLabel = "UUID",
            split = ",",
            description = "Exit 1 unless exactly these GPUs are there.")
    private List<String> expected = new ArrayList<>();

    @Override
    public Integer call() throws JsonProcessingException {
        List<InspectedGpu> gpus;
        try (NvmlDriver driver = new NvmlDriver(
                AgentOptions.fromEnvironment().nvmlLibrary(), NvmlTimeouts.waitingFor(Duration.ofSeconds(20)))) {
            gpus = inspect(driver);
        } catch (DriverException e) {
            command.commandLine().getErr().println("berth-agent: " + e.getMessage());
            return 1;
        }
        Optional<String> mismatch = expected.isEmpty() ? Optional.empty() : ExpectedGpus.mismatch(expected, gpus);
        if (mismatch.isPresent()) {
            command.commandLine().getErr().println("berth-agent: " + mismatch.get());
            return 1;
        }
        PrintWriter out = command.commandLine().getOut();
        switch (format) {
            case text -> InspectPrinter.print(gpus, out);
            case json ->
                out.println(new ObjectMapper().writerWithDefaultPrettyPrinter().writeValueAsString(gpus));
        }
        out.flush();
        return 0;
    }

    private List<InspectedGpu> inspect(NvmlDriver driver) throws DriverException {
        DriverReading reading = driver.read();
        PidResolver pids = new PidResolver(new ProcFiles(procRoot));
        return reading.gpus().stream()
                .map(gpu -> switch (gpu) {
                    case GpuReading.Measured measured ->
                        InspectedGpu.of(
                                measured,
                                reading.driverVersion(),
                                driver.sensors(measured.uuid()),
                                measured.processes().stream().map(pids::resolve).toList());
                    case GpuReading.Failed failed ->
                        InspectedGpu.of(
                                failed, reading.driverVersion(), failed.uuid().flatMap(driver::sensors));
                })
                .toList();
    }
}
