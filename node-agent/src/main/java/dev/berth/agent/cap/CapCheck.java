package dev.berth.agent.cap;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuShare;
import dev.berth.api.GrantAnswer;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Tries the cap library on the real driver, by running {@code berth-cap-check} on one GPU. CUDA runs in that process, so
 * a driver that hangs or crashes cannot take the agent with it.
 *
 * @param cudaLibrary where {@code libcuda} is, if the loader would not find it
 */
public record CapCheck(Path program, Path library, Optional<Path> cudaLibrary, GpuDriver driver) {
    public static final String PROGRAM = "berth-cap-check";
    public static final String LIBRARY = "libberth-cap.so";

    /** The check needs this much free memory at most, with its context. */
    public static final long NEEDED_MIB = 2048;

    private static final long ROOM_MIB = 128;
    private static final Duration TIMEOUT = Duration.ofSeconds(40);

    /** Returns the folder of this install that has the library and the program. */
    public static Path installed() {
        return Path.of(System.getProperty("berth.home", "."), "libexec", "cap");
    }

    /** Whether the GPU has room for a trial, and no pod that the trial could disturb. */
    public static boolean mayRunOn(GpuDevice gpu, List<GrantAnswer> bookings, GpuNodeSpec spec) {
        return Stream.concat(
                                bookings.stream()
                                        .flatMap(booking -> booking.gpus().stream())
                                        .map(GrantAnswer.Use::uuid),
                                spec.grants().stream()
                                        .flatMap(grant -> grant.gpus().stream())
                                        .map(GpuShare::uuid))
                        .noneMatch(gpu.uuid()::equals)
                && gpu.memory().usableMiB() - gpu.memory().usedMiB() >= NEEDED_MIB;
    }

    /** Takes a few seconds. {@code scratch} is a folder for the trial's budget. */
    public CapProof run(String uuid, Path scratch) {
        try {
            long contextMiB = measureContext(uuid);
            BudgetFile budget = new BudgetFile(scratch.resolve("check.budget"));
            long grantMiB = contextMiB + ROOM_MIB;
            budget.create(List.of(new BudgetFile.Allowance(uuid, grantMiB, grantMiB, grantMiB, contextMiB)));
            try {
                return tryCap(uuid, budget, contextMiB);
            } finally {
                Files.delete(budget.path());
            }
        } catch (IOException | DriverException e) {
            return CapProof.failed(String.valueOf(e.getMessage()));
        }
    }

    private long measureContext(String uuid) throws IOException, DriverException {
        long beforeMiB = read(uuid).usedMiB();
        Process process = start(uuid, Map.of(), "context");
        try (BufferedReader output = process.inputReader()) {
            String said =
                    requireNonNullElse(output.readLine(), "The driver crashed, or did not create a context in time.");
            if (!said.equals("ready")) {
                throw new IOException(said);
            }
            GpuReading.Measured gpu = read(uuid);
            // Inside a container the driver's PIDs are not the caller's.
            return gpu.processes().stream()
                    .filter(listed -> listed.pid() == process.pid())
                    .flatMapToLong(listed -> listed.usedMiB().stream())
                    .findFirst()
                    .orElse(Math.max(0, gpu.usedMiB() - beforeMiB));
        } finally {
            process.destroyForcibly().onExit().join();
        }
    }

    private CapProof tryCap(String uuid, BudgetFile budget, long contextMiB) throws IOException {
        Process process = startCapped(uuid, budget, "cap", Long.toString(ROOM_MIB << 20));
        List<String> lines;
        try (BufferedReader output = process.inputReader()) {
            lines = output.readAllLines();
        }
        Map<String, Boolean> checks = new TreeMap<>();
        lines.stream()
                .filter(line -> line.matches("\\w+ (passed|failed)"))
                .forEach(line -> checks.put(line.substring(0, line.indexOf(' ')), line.endsWith("passed")));
        int status = process.onExit().join().exitValue();
        String problem = PROGRAM + " ended with the status " + status + ": " + String.join("; ", lines);
        return new CapProof(contextMiB, checks, Optional.of(problem).filter(_ -> status != 0));
    }

    /** Starts the program under the cap. It is killed if it has not ended in time. */
    public Process startCapped(String uuid, BudgetFile budget, String... arguments) throws IOException {
        // LD_PRELOAD cannot hold a path with a space, so it is relative to the process's working folder.
        return start(
                uuid,
                Map.of(
                        "LD_PRELOAD",
                        "./" + LIBRARY,
                        "BERTH_CAP_BUDGET",
                        budget.path().toString()),
                arguments);
    }

    private Process start(String uuid, Map<String, String> variables, String... arguments) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(Stream.concat(Stream.of(program.toString()), Stream.of(arguments))
                        .toList())
                .directory(library.resolveSibling("").toFile())
                .redirectErrorStream(true);
        builder.environment().putAll(variables);
        builder.environment().put("CUDA_VISIBLE_DEVICES", uuid);
        cudaLibrary.ifPresent(path -> builder.environment().put("BERTH_CUDA_LIBRARY", path.toString()));
        Process process = builder.start();
        var _ = process.onExit()
                .orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                .exceptionally(_ -> process.destroyForcibly());
        return process;
    }

    public GpuReading.Measured read(String uuid) throws IOException, DriverException {
        for (GpuReading reading : driver.read().gpus()) {
            if (reading instanceof GpuReading.Measured gpu && gpu.uuid().equals(uuid)) {
                return gpu;
            }
        }
        throw new IOException("The GPU " + uuid + " does not answer.");
    }
}
