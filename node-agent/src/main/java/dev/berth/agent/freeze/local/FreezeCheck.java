package dev.berth.agent.freeze.local;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.cap.BudgetFile;
import dev.berth.agent.cap.CapCheck;
import dev.berth.agent.freeze.FreezeHost.Action;
import dev.berth.agent.freeze.FreezeHost.Outcome;
import dev.berth.agent.freeze.FreezeHost.ProcessState;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuReading;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Tries freezing on the real driver. It freezes and thaws a process under the cap, which then compares its memory. */
public record FreezeCheck(CapCheck subject, FreezeProgram program) {
    private static final Duration TIMEOUT = Duration.ofSeconds(15);
    private static final Duration NOTICE_TIMEOUT = Duration.ofSeconds(2);

    /**
     * What came of a trial.
     *
     * @param problem why freezing must not be used; empty if it works
     * @param noticesUse the agent could see that the frozen process had called CUDA
     */
    public record Proof(Optional<String> problem, boolean noticesUse, Duration freezeTime, Duration thawTime) {
        public static Proof failed(String problem) {
            return new Proof(Optional.of(problem), false, Duration.ZERO, Duration.ZERO);
        }
    }

    /** Uses the programs and the library in {@code folder}. */
    public static FreezeCheck in(Path folder, Optional<Path> cudaLibrary, GpuDriver driver) {
        return new FreezeCheck(
                new CapCheck(folder.resolve(CapCheck.PROGRAM), folder.resolve(CapCheck.LIBRARY), cudaLibrary, driver),
                new FreezeProgram(folder.resolve(FreezeProgram.NAME), cudaLibrary));
    }

    /** Takes a few seconds. {@code scratch} is a folder for the trial's files. */
    public Proof run(String uuid, Path scratch) {
        BudgetFile budget = new BudgetFile(scratch.resolve("freeze-check.budget"));
        Path lock = scratch.resolve("freeze-check.lock");
        try {
            long mib = CapCheck.NEEDED_MIB;
            budget.create(List.of(new BudgetFile.Allowance(uuid, mib, mib, mib, 0)));
            Process process = subject.startCapped(uuid, budget, "contents");
            try (BufferedReader output = process.inputReader()) {
                return freezeAndThaw(uuid, process, output, lock);
            } finally {
                process.destroyForcibly().onExit().join();
                Files.deleteIfExists(lock);
                Files.delete(budget.path());
            }
        } catch (IOException | DriverException e) {
            return Proof.failed(String.valueOf(e.getMessage()));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return Proof.failed("The trial was interrupted.");
        }
    }

    private Proof freezeAndThaw(String uuid, Process process, BufferedReader output, Path lock)
            throws IOException, DriverException, InterruptedException {
        String said = requireNonNullElse(output.readLine(), "The driver crashed, or did not create a context in time.");
        if (!said.equals("ready")) {
            return Proof.failed(said);
        }
        GpuReading.Measured before = subject.read(uuid);
        ThreadWaits threads = new ThreadWaits(Path.of("/proc"));
        Set<String> waits = threads.of(process.pid());
        Outcome freeze = program.run(Action.FREEZE, lock, List.of(process.pid()), TIMEOUT);
        if (freeze.states().get(process.pid()) != ProcessState.CHECKPOINTED) {
            return Proof.failed("The freeze failed: " + freeze.failure() + ".");
        }
        if (!eventually(TIMEOUT, () -> hasLeft(process, before, subject.read(uuid)))) {
            return Proof.failed("NVML still shows the memory of a frozen process.");
        }
        // The process now calls CUDA, which must block until the thaw.
        process.getOutputStream().close();
        boolean noticed = eventually(NOTICE_TIMEOUT, () -> {
            Set<String> seen = threads.of(process.pid());
            seen.removeAll(waits);
            Thread.sleep(50);
            return !Collections.disjoint(seen, threads.of(process.pid()));
        });
        if (output.ready() || !process.isAlive()) {
            return Proof.failed("A call to CUDA did not wait while its process was frozen.");
        }
        Outcome thaw = program.run(Action.THAW, lock, List.of(process.pid()), TIMEOUT);
        // A process that was thawed may have ended before its state was read.
        if (Set.of(ProcessState.LOCKED, ProcessState.CHECKPOINTED, ProcessState.FAILED)
                .contains(thaw.states().getOrDefault(process.pid(), ProcessState.UNKNOWN))) {
            return Proof.failed("The thaw failed: " + thaw.failure() + ".");
        }
        List<String> lines = output.readAllLines();
        return lines.equals(List.of("contents passed", "allocation passed"))
                ? new Proof(Optional.empty(), noticed, freeze.driverTime(), thaw.driverTime())
                : Proof.failed("After the thaw the process reported: " + String.join("; ", lines) + ".");
    }

    /** Inside a container the driver's PIDs are not the caller's, and only the GPU's use can tell. */
    private static boolean hasLeft(Process process, GpuReading.Measured before, GpuReading.Measured after) {
        Predicate<GpuReading.Measured> lists =
                gpu -> gpu.processes().stream().anyMatch(listed -> listed.pid() == process.pid());
        return lists.test(before) ? !lists.test(after) : after.usedMiB() < before.usedMiB();
    }

    private interface Probe {
        boolean holds() throws IOException, DriverException, InterruptedException;
    }

    private static boolean eventually(Duration timeout, Probe probe)
            throws IOException, DriverException, InterruptedException {
        for (long end = System.nanoTime() + timeout.toNanos(); !probe.holds(); Thread.sleep(20)) {
            if (System.nanoTime() - end > 0) {
                return false;
            }
        }
        return true;
    }
}
