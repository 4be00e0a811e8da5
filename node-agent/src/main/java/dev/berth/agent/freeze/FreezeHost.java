package dev.berth.agent.freeze;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.host.ProcessId;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What freezing needs from the node. No method waits for the driver. */
public interface FreezeHost {
    enum Action {
        FREEZE,
        THAW
    }

    /** The driver's states of a process, and two of the agent's own. */
    enum ProcessState {
        RUNNING,
        LOCKED,
        CHECKPOINTED,
        FAILED,
        /** The attempt ended before it had changed this process. */
        UNTOUCHED,
        UNKNOWN
    }

    /**
     * What came of one attempt to freeze or thaw.
     *
     * @param states by PID
     * @param failure what went wrong first, in words for people
     */
    record Outcome(Map<Long, ProcessState> states, String failure, boolean timedOut, Duration driverTime) {
        public ProcessState stateOf(ProcessId process) {
            return states.getOrDefault(process.pid(), ProcessState.UNKNOWN);
        }
    }

    /**
     * What the journal holds of a pod, from before its first process is locked until its last one runs again.
     *
     * @param released its grant books no memory, so it may be thawed only through admission
     * @param waits what its threads waited for before it was frozen; see {@link #waitsOf}
     */
    record JournalEntry(
            String grantId,
            PodRef pod,
            long vramMiB,
            boolean released,
            List<ProcessId> processes,
            Set<String> waits,
            List<Held> held) {
        public JournalEntry {
            held = requireNonNullElse(held, List.of());
        }

        static JournalEntry of(GrantAnswer booking, Set<String> waits) {
            long vramMiB =
                    booking.gpus().stream().mapToLong(GrantAnswer.Use::vramMiB).sum();
            return new JournalEntry(booking.id(), booking.pod(), vramMiB, false, List.of(), waits, List.of());
        }

        Map<String, Long> heldMiBByGpu(Predicate<ProcessId> isRunning) {
            return held.stream()
                    .filter(each -> isRunning.test(each.process))
                    .collect(Collectors.toMap(Held::uuid, Held::usedMiB, Long::sum));
        }

        JournalEntry with(boolean nowReleased, List<ProcessId> all) {
            return new JournalEntry(grantId, pod, vramMiB, nowReleased, all, waits, held);
        }

        /** Takes in a reading. The processes that it does not list keep their figures. */
        JournalEntry withReading(List<Held> listed) {
            Set<ProcessId> seen = listed.stream().map(Held::process).collect(Collectors.toSet());
            return new JournalEntry(
                    grantId,
                    pod,
                    vramMiB,
                    released,
                    processes,
                    waits,
                    Stream.concat(held.stream().filter(each -> !seen.contains(each.process)), listed.stream())
                            .toList());
        }
    }

    /** What a process held on one GPU before it was frozen, which its restore takes again. */
    record Held(ProcessId process, String uuid, long usedMiB) {}

    /** Returns the entries that earlier runs of the agent have stored in this boot. */
    List<JournalEntry> loadJournal();

    void store(JournalEntry entry) throws IOException;

    void drop(String grantId) throws IOException;

    /** Starts an attempt, after any earlier one for this grant has ended. The future never fails, and wakes the agent. */
    CompletableFuture<Outcome> start(Action action, String grantId, List<ProcessId> processes, Duration timeout);

    /**
     * Returns why the host cannot take in the GPU memory of these processes of one pod.
     *
     * @param growthMiB how much more these processes could allocate before they are locked
     * @param pendingMiB what the preemptor and the freezes of other pods are about to take
     */
    Optional<String> findMemoryShortage(String podUid, List<GpuProcess> processes, long growthMiB, long pendingMiB);

    /** Returns a name for each thread of the process that computes or waits for a lock, which changes with the lock. */
    Set<String> waitsOf(ProcessId process);

    boolean wasProven(String driverVersion);

    /** Freezes and thaws a process of its own on the GPU, and gives the problem if there was one. It wakes the agent. */
    CompletableFuture<Optional<String>> prove(String uuid, String driverVersion);
}
