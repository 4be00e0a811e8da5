package dev.berth.agent.app.inspect;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berth.agent.app.AgentOptions;
import dev.berth.agent.cap.CapCheck;
import dev.berth.agent.cap.CapProof;
import dev.berth.agent.freeze.FreezeProver;
import dev.berth.agent.freeze.local.FreezeCheck;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.nvml.NvmlDriver;
import dev.berth.agent.gpu.nvml.NvmlTimeouts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "selftest",
        description =
                "Proves NVML, the cap and freezing on this machine's GPUs. It needs no cluster, and changes no setting.")
public final class SelftestCommand implements Callable<Integer> {
    private static final int READINGS = 20;

    enum Format {
        text,
        json
    }

    /** One thing that was tried. */
    record Check(String name, boolean passed, String detail) {}

    /** {@code gpu} is the UUID of the GPU on which the cap was tried. {@code contextMiB} is absent if no context could be created. */
    record Report(
            boolean passed,
            @Nullable String driverVersion,
            @Nullable Double nvmlLatencyMs,
            @Nullable String gpu,
            @Nullable Long contextMiB,
            List<Check> checks) {}

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text or json. Default: text.")
    private Format format = Format.text;

    @Override
    public Integer call() throws IOException {
        AgentOptions options = AgentOptions.fromEnvironment();
        Report report;
        try (NvmlDriver driver =
                new NvmlDriver(options.nvmlLibrary(), NvmlTimeouts.waitingFor(Duration.ofSeconds(20)))) {
            report = run(driver, options);
        } catch (DriverException e) {
            report = new Report(
                    false, null, null, null, null, List.of(new Check("nvml", false, String.valueOf(e.getMessage()))));
        }
        if (format == Format.json) {
            System.out.println(
                    new ObjectMapper().writerWithDefaultPrettyPrinter().writeValueAsString(report));
        } else {
            report.checks.forEach(check ->
                    System.out.printf("%-6s  %-20s  %s%n", check.passed ? "ok" : "FAILED", check.name, check.detail));
        }
        return report.passed ? 0 : 1;
    }

    private static Report run(GpuDriver driver, AgentOptions options) throws DriverException, IOException {
        DriverReading reading = driver.read();
        List<Check> checks = new ArrayList<>(
                reading.gpus().stream().map(SelftestCommand::checkReading).toList());
        double latencyMs = medianLatencyMs(driver);
        long limitMs = NvmlTimeouts.AGENT.query().toMillis();
        checks.add(new Check(
                "latency",
                latencyMs < limitMs,
                "A reading of all GPUs takes %s ms, and may take %s.".formatted(latencyMs, limitMs)));

        Optional<GpuReading.Measured> roomiest = reading.gpus().stream()
                .flatMap(gpu -> gpu instanceof GpuReading.Measured measured ? Stream.of(measured) : Stream.empty())
                .filter(gpu -> gpu.usableMiB() - gpu.usedMiB() >= CapCheck.NEEDED_MIB)
                .min(Comparator.comparingLong(GpuReading.Measured::usedMiB));
        CapProof proof = roomiest.isPresent()
                ? proveCap(roomiest.get().uuid(), driver, options)
                : CapProof.failed("No GPU has " + CapCheck.NEEDED_MIB + " MiB free.");
        if (!proof.checks().isEmpty()) {
            checks.add(new Check("context", true, "A CUDA context takes " + proof.contextMiB() + " MiB."));
        }
        proof.checks().forEach((name, passed) -> checks.add(new Check("cap/" + name, passed, "")));
        checks.add(
                new Check("cap", proof.problem().isEmpty(), proof.problem().orElse("The cap holds on this driver.")));
        if (roomiest.isPresent()) {
            checks.add(checkFreezing(roomiest.get().uuid(), reading.driverVersion(), driver, options));
        }
        return new Report(
                checks.stream().allMatch(Check::passed),
                reading.driverVersion(),
                latencyMs,
                roomiest.map(GpuReading.Measured::uuid).orElse(null),
                proof.checks().isEmpty() ? null : proof.contextMiB(),
                checks);
    }

    private static Check checkReading(GpuReading reading) {
        return switch (reading) {
            case GpuReading.Failed failed -> new Check("gpu/" + failed.index(), false, failed.detail());
            case GpuReading.Measured gpu ->
                new Check(
                        "gpu/" + gpu.index(),
                        gpu.usedMiB() <= gpu.usableMiB() && gpu.usableMiB() <= gpu.totalMiB() && gpu.usableMiB() > 0,
                        "%s has %s MiB, of which %s are usable and %s are used."
                                .formatted(gpu.model(), gpu.totalMiB(), gpu.usableMiB(), gpu.usedMiB()));
        };
    }

    private static double medianLatencyMs(GpuDriver driver) throws DriverException {
        long[] nanos = new long[READINGS];
        for (int i = 0; i < READINGS; i++) {
            long start = System.nanoTime();
            driver.read();
            nanos[i] = System.nanoTime() - start;
        }
        Arrays.sort(nanos);
        return Math.round(nanos[READINGS / 2] / 1e4) / 100.0;
    }

    /** A driver that is too old to freeze does not fail the test, because Berth does not freeze on it. */
    private static Check checkFreezing(String uuid, String version, GpuDriver driver, AgentOptions options)
            throws IOException {
        Optional<String> tooOld = FreezeProver.findOldDriver(version);
        if (tooOld.isPresent()) {
            return new Check("freeze/skipped", true, tooOld.get());
        }
        Path scratch = Files.createTempDirectory("berth-selftest");
        FreezeCheck.Proof proof = FreezeCheck.in(
                        CapCheck.installed(), options.hostDriver().map(files -> files.library("libcuda")), driver)
                .run(uuid, scratch);
        Files.delete(scratch);
        return new Check(
                "freeze",
                proof.problem().isEmpty(),
                proof.problem()
                        .orElse(
                                "A process was frozen in %s ms and thawed in %s ms, and its memory is the same. Its call to CUDA meanwhile was %s."
                                        .formatted(
                                                proof.freezeTime().toMillis(),
                                                proof.thawTime().toMillis(),
                                                proof.noticesUse() ? "noticed" : "not noticed")));
    }

    private static CapProof proveCap(String uuid, GpuDriver driver, AgentOptions options) throws IOException {
        Path scratch = Files.createTempDirectory("berth-selftest");
        Path folder = CapCheck.installed();
        Optional<Path> cuda = options.hostDriver().map(files -> files.library("libcuda"));
        try {
            return new CapCheck(folder.resolve(CapCheck.PROGRAM), folder.resolve(CapCheck.LIBRARY), cuda, driver)
                    .run(uuid, scratch);
        } finally {
            Files.delete(scratch);
        }
    }
}
