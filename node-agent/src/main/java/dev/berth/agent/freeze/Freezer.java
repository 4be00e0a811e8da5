package dev.berth.agent.freeze;

import dev.berth.agent.admission.AdmissionPolicy;
import dev.berth.agent.admission.GrantAdmission;
import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.cap.CapFlags;
import dev.berth.agent.checkpoint.PodState;
import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.agent.host.HostProcesses;
import dev.berth.api.FreezeReport;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Freezes and thaws the node's pods as the GpuNode's spec asks, and writes their reports into the ledger. */
public final class Freezer {
    /**
     * What one sync knows.
     *
     * @param pods by grant ID
     * @param listed the snapshot as the driver gave it, before any managed memory was charged to a process
     * @param stored the status of this boot that the API server holds
     * @param writing a write of the status is under way, and may hold answers that the ledger lacks
     * @param unattended no operator will ask for a thaw or admit a pod here any more, so each pod is thawed if it fits
     * @param capFlags by grant ID
     */
    public record Input(
            GpuNodeSpec spec,
            Map<String, PodState> pods,
            GpuSnapshot snapshot,
            GpuSnapshot listed,
            AdmissionPolicy policy,
            GpuNodeStatus stored,
            boolean writing,
            boolean unattended,
            Function<String, CapFlags> capFlags,
            Duration now) {}

    private static final FreezeReport JOURNAL_LOST = new FreezeReport(
            null,
            FreezeReport.State.Stuck,
            FreezeReport.Reason.JournalError,
            "The pod is frozen, but the agent's journal no longer names its processes.",
            false);

    private final PodFreezer.Context context;
    private final FreezeProver prover;
    private final Map<String, PodFreezer> pods = new TreeMap<>();

    public Freezer(FreezeHost host, HostProcesses processes, AgentEvent.Sink events, Supplier<String> ids) {
        context = new PodFreezer.Context(host, processes, events, ids);
        prover = new FreezeProver(host);
        host.loadJournal().forEach(entry -> pods.put(entry.grantId(), PodFreezer.recover(context, entry)));
    }

    /** Thaws the pods that an earlier run of the agent left half frozen. This must not wait for the API server. */
    public void recover(Duration now) {
        pods.values().forEach(pod -> pod.advanceAttempt(now));
    }

    /** Returns the ledger with each pod's present report. What the stored status says of it may be outdated. */
    public GrantLedger addReports(GrantLedger ledger) {
        GrantLedger next = ledger;
        for (GrantAnswer booking : ledger.bookings()) {
            next = next.freeze(
                    booking.id(), Optional.ofNullable(pods.get(booking.id())).flatMap(PodFreezer::report));
        }
        return next;
    }

    /** Starts the node's trial of freezing if it is due and a GPU is idle. */
    public void prove(GpuSnapshot snapshot, Predicate<GpuDevice> isIdle, Duration now) {
        prover.update(snapshot, isIdle, now);
    }

    public Optional<UnavailableReason> obstacle(String uuid) {
        return Optional.of(UnavailableReason.FREEZE_CHECK).filter(_ -> prover.holdsUp(uuid));
    }

    public FreezeProver.Status proof() {
        return prover.status();
    }

    /** Advances each pod by one step. The ledger must have its reports. */
    public GrantLedger advance(GrantLedger ledger, Input input) {
        pods.entrySet()
                .removeIf(pod ->
                        ledger.answer(pod.getKey()).isEmpty() && pod.getValue().abandon(input.now));
        GrantLedger next = ledger;
        for (GrantAnswer booking : ledger.bookings()) {
            if (pods.containsKey(booking.id())
                    || input.spec.freezeOf(booking.id()).isPresent()
                    || isJournalLost(booking, input)) {
                next = next.freeze(booking.id(), advance(booking, next, input));
            }
        }
        return next;
    }

    /** Returns the IDs of the grants that must stay booked even if their pods have gone. */
    public Set<String> restoring() {
        return pods.entrySet().stream()
                .filter(pod -> pod.getValue().isRestoring())
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    public boolean isPending() {
        return pods.values().stream().anyMatch(PodFreezer::isPending);
    }

    /** Returns how soon a sync is needed, if nothing else calls for one. */
    public Optional<Duration> nextLook() {
        return Optional.of(UseDetector.INTERVAL)
                .filter(_ -> pods.values().stream().anyMatch(PodFreezer::needsWatching));
    }

    private Optional<FreezeReport> advance(GrantAnswer booking, GrantLedger ledger, Input input) {
        PodFacts facts = factsOf(booking, ledger, input);
        PodFreezer pod = pods.get(booking.id());
        if (pod != null) {
            pod.advance(facts);
            if (!pod.isDone(facts.request())) {
                return pod.report();
            }
            pods.remove(booking.id());
        } else if (isJournalLost(booking, input)) {
            return Optional.of(JOURNAL_LOST);
        }
        if (facts.request().isEmpty()
                || facts.leaving()
                || facts.signalled()
                || !input.pods.containsKey(booking.id())) {
            return Optional.empty();
        }
        PodFreezer begun = PodFreezer.begin(context, booking, facts.request().get(), facts);
        pods.put(booking.id(), begun);
        return begun.report();
    }

    private PodFacts factsOf(GrantAnswer booking, GrantLedger ledger, Input input) {
        Optional<PodState> state = Optional.ofNullable(input.pods.get(booking.id()));
        CapFlags flags = input.capFlags.apply(booking.id());
        boolean measured = booking.gpus().stream()
                .allMatch(use -> input.snapshot
                        .gpu(use.uuid())
                        .filter(GpuDevice::measured)
                        .isPresent());
        return new PodFacts(
                input.spec.freezeOf(booking.id()).filter(_ -> !input.unattended),
                state.map(pod -> pod.deleting() || !pod.isActive()).orElse(true),
                state.filter(pod -> pod.deleting() || !pod.requests().isEmpty()).isPresent(),
                input.snapshot.processIdsOf(booking),
                measured
                        ? booking.gpus().stream()
                                .mapToInt(use -> input.snapshot.ageOf(use.uuid()))
                                .max()
                        : OptionalInt.empty(),
                () -> findObstacle(booking, input, flags),
                () -> GrantAdmission.findThawRefusal(booking, ledger, input.snapshot, input.policy),
                (input.unattended ? Optional.ofNullable(booking.freeze()) : storedReport(booking, input))
                        .filter(_ -> !input.writing),
                flags.waiting(),
                input.now);
    }

    private Optional<FreezeProblem> findObstacle(GrantAnswer booking, Input input, CapFlags flags) {
        List<GpuProcess> processes = input.snapshot.processesOf(booking).toList();
        boolean managedMemory = flags.managedMemory()
                || !processes.equals(input.listed.processesOf(booking).toList());
        long pendingMiB =
                pods.values().stream().mapToLong(PodFreezer::pendingHostMiB).sum();
        return prover.obstacle()
                .map(why -> new FreezeProblem(FreezeReport.Reason.NotProven, why))
                .or(() -> FreezeProblem.ofProcesses(booking, processes, managedMemory))
                .or(() -> context.host()
                        .findMemoryShortage(booking.pod().uid(), processes, pendingMiB)
                        .map(why -> new FreezeProblem(FreezeReport.Reason.NoHostMemory, why)));
    }

    private static boolean isJournalLost(GrantAnswer booking, Input input) {
        return storedReport(booking, input)
                        .filter(report -> report.state() == FreezeReport.State.Frozen || report.equals(JOURNAL_LOST))
                        .isPresent()
                && !input.unattended
                && input.snapshot.processesOf(booking).findAny().isEmpty();
    }

    private static Optional<FreezeReport> storedReport(GrantAnswer booking, Input input) {
        return input.stored.grants().stream()
                .filter(answer -> answer.id().equals(booking.id()))
                .findFirst()
                .map(GrantAnswer::freeze);
    }
}
