package dev.berth.sandbox.simulation;

import dev.berth.agent.freeze.FreezeHost;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.host.ProcessId;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** One run of an agent's means to freeze. The driver's calls take time, and the agent may crash before or after each. */
final class FreezingHost implements FreezeHost {
    private static final int CRASH_PERCENT = 4;

    private final World world;
    private final Machine machine;
    private final Connection agent;
    private final Runnable crash;
    private final Runnable wake;

    FreezingHost(World world, Machine machine, Connection agent, Runnable crash, Runnable wake) {
        this.world = world;
        this.machine = machine;
        this.agent = agent;
        this.crash = crash;
        this.wake = wake;
    }

    @Override
    public List<JournalEntry> loadJournal() {
        return List.copyOf(machine.journal.values());
    }

    @Override
    public void store(JournalEntry entry) {
        if (survivesStep()) {
            JournalEntry before = machine.journal.put(entry.grantId(), entry);
            PodHistory pod = world.pod(entry.pod().uid()).orElseThrow();
            pod.journalEntry = entry;
            world.trace.add(
                    machine.name, "journals " + pod.latest.key() + (entry.released() ? " as released" : " as booked"));
            if (before != null && before.released() != entry.released()) {
                world.count(entry.released() ? Occurrence.Freeze : Occurrence.Thaw);
            }
            if (before != null && before.released() && !entry.released()) {
                world.safety.checkBookings(pod);
            }
            survivesStep();
        }
    }

    @Override
    public void drop(String grantId) {
        if (survivesStep()) {
            Optional.ofNullable(machine.journal.remove(grantId))
                    .flatMap(entry -> world.pod(entry.pod().uid()))
                    .ifPresent(pod -> pod.journalEntry = null);
        }
    }

    @Override
    public CompletableFuture<Outcome> start(
            Action action, String grantId, List<ProcessId> processes, Duration timeout) {
        CompletableFuture<Outcome> outcome = new CompletableFuture<>();
        List<Program> programs = machine.programs.stream()
                .filter(program -> processes.stream().anyMatch(process -> process.pid() == program.pid))
                .toList();
        boolean freezes = action == Action.FREEZE;
        call(
                () -> programs.forEach(freezes ? Program::lock : Program::restore),
                () -> call(() -> programs.forEach(freezes ? Program::checkpoint : Program::unlock), () -> {
                    outcome.complete(new Outcome(
                            programs.stream()
                                    .collect(Collectors.toMap(program -> program.pid, program -> program.cuda)),
                            "it failed",
                            false,
                            Duration.ZERO));
                    wake.run();
                }));
        return outcome;
    }

    @Override
    public Optional<String> findMemoryShortage(
            String podUid, List<GpuProcess> processes, long growthMiB, long pendingMiB) {
        return Optional.empty();
    }

    @Override
    public Set<String> waitsOf(ProcessId process) {
        return Set.of();
    }

    @Override
    public boolean wasProven(String driverVersion) {
        return true;
    }

    @Override
    public CompletableFuture<Optional<String>> prove(String uuid, String driverVersion) {
        throw new IllegalStateException("A driver that is proven is tried again.");
    }

    /** The program that makes the calls ends with its agent. */
    private void call(Runnable change, Runnable next) {
        world.time.after(world.time.between(10, 1500), () -> {
            if (survivesStep()) {
                change.run();
                if (survivesStep()) {
                    next.run();
                }
            }
        });
    }

    private boolean survivesStep() {
        if (!agent.isClosed()
                && world.time.now() < Simulation.BUSY
                && world.crashesInFreezes
                && world.time.chance(CRASH_PERCENT)) {
            world.count(Occurrence.CrashInFreeze);
            crash.run();
        }
        return !agent.isClosed();
    }
}
