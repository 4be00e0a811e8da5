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
import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.FreezeReport;
import dev.berth.api.FreezeRequest;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import java.time.Duration;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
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
            long headroomMiB,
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
    private final DriverRefusals refusals;
    private final InstantSource clock;
    private final Map<String, PodFreezer> pods = new TreeMap<>();

    public Freezer(
            FreezeHost host,
            HostProcesses processes,
            CapSwitch cap,
            AgentEvent.Sink events,
            InstantSource clock,
            Supplier<String> ids) {
        context = new PodFreezer.Context(host, processes, cap, events, ids);
        this.clock = clock;
        refusals = new DriverRefusals(processes);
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
        refusals.forgetEnded();
        pods.entrySet()
                .removeIf(pod ->
                        ledger.answer(pod.getKey()).isEmpty() && pod.getValue().abandon(input.now));
        GrantLedger next = ledger;
        for (GrantAnswer booking : ledger.bookings()) {
            if (pods.containsKey(booking.id())
                    || input.spec.freezeOf(booking.id()).isPresent()
                    || isJournalLost(booking, input)) {
                Optional<PodFreezer> pod = Optional.ofNullable(pods.get(booking.id()));
                next = next.freeze(booking.id(), advance(booking, next, input));
                if (pod.filter(PodFreezer::wasThawed).isPresent()) {
                    next = next.thawed(booking.id(), clock.instant().truncatedTo(ChronoUnit.SECONDS));
                }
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

    /** Whether any pod is frozen, or on its way into or out of that state. */
    public boolean hasPods() {
        return !pods.isEmpty();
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
            pod.report().ifPresent(report -> refusals.note(booking.id(), report, facts.onGpu()));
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
                state.filter(pod -> pod.isLeaving() || awaitsCheckpoint(pod, booking))
                        .isPresent(),
                input.snapshot.processIdsOf(booking),
                heldBy(booking, input.listed),
                measured
                        ? booking.gpus().stream()
                                .mapToInt(use -> input.snapshot.ageOf(use.uuid()))
                                .max()
                        : OptionalInt.empty(),
                () -> findObstacle(booking, input, flags),
                heldMiB -> GrantAdmission.findThawRefusal(booking, ledger, input.snapshot, input.policy)
                        .or(() -> GrantAdmission.findRestoreShortage(
                                booking, heldMiB, ledger, input.snapshot, input.headroomMiB)),
                (input.unattended ? Optional.ofNullable(booking.freeze()) : storedReport(booking, input))
                        .filter(_ -> !input.writing),
                flags.waiting(),
                input.now);
    }

    /** A request stays on a pod whose signalled process has exited. Once it is closed, nothing more comes of it. */
    private static boolean awaitsCheckpoint(PodState pod, GrantAnswer booking) {
        return pod.requests()
                .checkpoint()
                .filter(request -> !request.closed()
                        || booking.reportOn(request.id())
                                .map(CheckpointReport::result)
                                .isEmpty())
                .isPresent();
    }

    private static List<FreezeHost.Held> heldBy(GrantAnswer booking, GpuSnapshot snapshot) {
        return snapshot.gpus().stream()
                .flatMap(gpu -> gpu.processesOf(booking.pod().uid()).stream()
                        .map(process -> new FreezeHost.Held(
                                process.identity().orElseThrow().id(),
                                gpu.uuid(),
                                process.listed().usedMiB().orElse(0))))
                .toList();
    }

    /** The cap is told before the lock, and holds back every allocation from then on. Any other pod may still fill its grant. */
    private static long growthMiB(GrantAnswer booking, List<GpuProcess> processes) {
        long mostMiB = booking.gpus().stream()
                .mapToLong(use -> Alarm.toleratedMiB(use.vramMiB()))
                .sum();
        long usedMiB = GpuProcess.listedMiB(processes);
        return booking.cap() == null ? Math.max(0, mostMiB - usedMiB) : 0;
    }

    private Optional<FreezeProblem> findObstacle(GrantAnswer booking, Input input, CapFlags flags) {
        List<GpuProcess> processes = input.listed.processesOf(booking).toList();
        // The owner of unlisted memory is a guess, which may blame a neighbour. The cap knows.
        boolean managedMemory = flags.managedMemory()
                || (booking.cap() == null
                        && !processes.equals(input.snapshot.processesOf(booking).toList()));
        Optional<FreezeRequest> request = input.spec.freezeOf(booking.id());
        long pendingMiB =
                pods.values().stream().mapToLong(PodFreezer::pendingHostMiB).sum()
                        + request.filter(_ -> !booking.frozen())
                                .map(FreezeRequest::preemptorMemoryMiB)
                                .orElse(0L);
        return prover.obstacle()
                .map(why -> new FreezeProblem(FreezeReport.Reason.NotProven, why))
                .or(() -> FreezeProblem.ofProcesses(booking, processes, managedMemory))
                .or(() -> request.flatMap(refusals::find))
                .or(() -> context.host()
                        .findMemoryShortage(booking.pod().uid(), processes, growthMiB(booking, processes), pendingMiB)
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
