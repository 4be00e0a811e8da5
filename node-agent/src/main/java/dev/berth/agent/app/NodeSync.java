package dev.berth.agent.app;

import dev.berth.agent.admission.AdminOverrideTracker;
import dev.berth.agent.admission.AdmissionPolicy;
import dev.berth.agent.admission.DesiredGrants;
import dev.berth.agent.admission.GpuLoad;
import dev.berth.agent.admission.GrantAdmission;
import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.admission.ManagedMemoryTracker;
import dev.berth.agent.admission.ReadingAgeFilter;
import dev.berth.agent.admission.UnseenPodTracker;
import dev.berth.agent.app.metrics.MetricsScrape;
import dev.berth.agent.app.metrics.MetricsStore;
import dev.berth.agent.cap.CapCheck;
import dev.berth.agent.checkpoint.Checkpointer;
import dev.berth.agent.checkpoint.PodState;
import dev.berth.agent.checkpoint.exit.ExitLog;
import dev.berth.agent.checkpoint.exit.ExitRecorder;
import dev.berth.agent.cpu.SchedulerCounts;
import dev.berth.agent.dra.KubeletPlugin;
import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.event.GpuEventRecorder;
import dev.berth.agent.freeze.FreezeHost;
import dev.berth.agent.freeze.Freezer;
import dev.berth.agent.freeze.IdleTracker;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.agent.gpu.health.FaultStore;
import dev.berth.agent.gpu.health.GpuHealth;
import dev.berth.agent.host.HostProcesses;
import dev.berth.agent.host.PodFiles;
import dev.berth.agent.kube.NodeClient;
import dev.berth.agent.kube.StoredGpuNode;
import dev.berth.agent.kube.status.NodeStatusFactory;
import dev.berth.agent.kube.status.StatusChange;
import dev.berth.agent.kube.status.StatusWriter;
import dev.berth.agent.power.PowerController;
import dev.berth.agent.power.PowerInput;
import dev.berth.agent.telemetry.Sampler;
import dev.berth.agent.telemetry.TelemetryReader;
import dev.berth.agent.unmanaged.UnmanagedPodFinder;
import dev.berth.agent.watchdog.Watchdog;
import dev.berth.agent.watchdog.WatchdogController;
import dev.berth.api.Conditions;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PolicyValues;
import dev.berth.api.PowerPolicySpec;
import dev.berth.api.UnmanagedPod;
import dev.berth.request.InvalidValueException;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The body of the agent's loop. A sync takes a snapshot of the GPUs, updates the ledger, runs the watchdog and the
 * checkpoints, answers new grants and writes the status. It starts no thread, and reads no clock or file of its own.
 */
public final class NodeSync {
    /** The node that the agent works on, during one boot. */
    public record Host(
            String bootId,
            GpuDriver driver,
            HostProcesses processes,
            PodFiles files,
            FaultStore faults,
            Optional<FreezeHost> freezing) {
        /** Makes a host that cannot freeze. */
        public Host(String bootId, GpuDriver driver, HostProcesses processes, PodFiles files, FaultStore faults) {
            this(bootId, driver, processes, files, faults, Optional.empty());
        }
    }

    /** The parts that an agent with access to the GPUs' sensors and settings has as well. */
    record PowerParts(TelemetryReader reader, PowerController controller) {}

    private final GpuDriver driver;
    private final KubeletPlugin plugin;
    private final Sampler sampler;
    private final Checkpointer checkpointer;
    private final WatchdogController watchdog;
    private final Optional<PowerController> power;
    private final Optional<Freezer> freezer;
    private final FinalThaw finalThaw = new FinalThaw();
    private final IdleTracker idle;
    private final StatusWriter writer;
    private final GpuEventRecorder gpuEvents;
    private final InstantSource clock;
    private final ExitLog exitLog = new ExitLog();
    private final ExitRecorder exits = new ExitRecorder(exitLog);
    private final PollSchedule schedule = new PollSchedule();
    private final MetricsStore metrics = new MetricsStore();
    private final GpuHealth health;
    private final ManagedMemoryTracker managedMemory = new ManagedMemoryTracker();
    private final UnseenPodTracker unseenPods = new UnseenPodTracker();
    private final AdminOverrideTracker overrides = new AdminOverrideTracker();
    private final ReadingAgeFilter readingAges = new ReadingAgeFilter();

    private GrantLedger ledger;
    private GpuNodeSpec spec = new GpuNode().getSpec();
    private PolicyValues values = PolicyValues.of(PowerPolicySpec.DEFAULTS);
    private List<UnmanagedPod> unmanagedPods = List.of();
    private @Nullable GpuSnapshot latest;

    NodeSync(
            Host host,
            NodeClient client,
            Optional<PowerParts> powerParts,
            KubeletPlugin plugin,
            AgentEvent.Sink sink,
            InstantSource clock,
            Supplier<String> ids) {
        AgentEvent.Sink events = metrics.counting(sink);
        this.ledger = new GrantLedger(host.bootId());
        this.driver = host.driver();
        this.plugin = plugin;
        this.health = new GpuHealth(host.faults());
        this.sampler = new Sampler(host.driver(), host.processes(), powerParts.map(PowerParts::reader));
        this.checkpointer = new Checkpointer(host.processes(), host.files(), events, clock);
        this.watchdog = new WatchdogController(host.processes(), host.files(), events, ids);
        this.power = powerParts.map(PowerParts::controller);
        this.freezer = host.freezing()
                .map(freezing -> new Freezer(freezing, host.processes(), plugin::setFrozen, events, clock, ids));
        this.idle = new IdleTracker(powerParts.isPresent(), clock);
        this.writer = new StatusWriter(client);
        this.gpuEvents = new GpuEventRecorder(events);
        this.clock = clock;
    }

    /**
     * Makes one without power control and without a DRA plugin.
     *
     * @param ids gives a string that it has never given before, also in an earlier run of the agent
     */
    public static NodeSync create(
            Host host, NodeClient client, AgentEvent.Sink events, InstantSource clock, Supplier<String> ids) {
        return new NodeSync(host, client, Optional.empty(), KubeletPlugin.NONE, events, clock, ids);
    }

    /**
     * Does as much as the poll schedule asks for.
     *
     * @param viewChanged the cluster has changed since the last poll, which always calls for a sync
     * @param now the agent's uptime, from a clock that never steps
     * @return how long to wait for the next poll, if nothing changes in the cluster
     */
    public Duration poll(NodeClient.View view, boolean viewChanged, Duration now) {
        boolean mustSync = viewChanged || writer.needsSync();
        if (!mustSync) {
            List<QuickSample> samples = schedule.allowsQuickSample() ? sampler.quickSample() : List.of();
            schedule.onQuickSample(samples, now);
            if (idle.hasIdleProcess(now)) {
                schedule.watchForWork(samples);
            }
        }
        if (latest == null || mustSync || schedule.isSyncDue(now)) {
            // If the sync throws, the next poll must try it again.
            latest = null;
            latest = sync(view, now);
        }
        if (power.isPresent() && schedule.isTelemetryDue(now)) {
            PowerInput input = new PowerInput(ledger.bookings(), unmanagedPods, spec, view.priorityByPod());
            sampler.addTelemetry(latest, input.podUids(), input.policy().mode(), now)
                    .ifPresent(snapshot -> {
                        schedule.onTelemetry(power.get().update(snapshot, input), values.pollInterval(), now);
                        if (idle.onTelemetry(snapshot, ledger.bookings())) {
                            schedule.requestSync(now);
                        }
                    });
        }
        return schedule.delay(now);
    }

    FinalThaw finalThaw() {
        return finalThaw;
    }

    /** Does what cannot wait until the API server has answered. */
    public void recover(Duration now) {
        freezer.ifPresent(each -> each.recover(now));
    }

    /** Returns the metrics in Prometheus' text format. Any thread may call it. */
    public String metrics() {
        return new MetricsScrape(
                        metrics.copy(),
                        power.map(PowerController::schedulerCounts).orElse(SchedulerCounts.NONE))
                .text();
    }

    private GpuSnapshot sync(NodeClient.View view, Duration now) {
        view.node().map(StoredGpuNode::spec).ifPresent(this::setSpec);
        GpuNodeStatus stored = recall(view.node().map(StoredGpuNode::status).orElse(GpuNodeStatus.NONE));
        ledger = ledger.adopt(writer.takePublishedAnswers(now));

        GrantLedger known = ledger.adopt(stored.grants());
        driver.keepUnloaded(spec.driverUpgrade() && known.bookings().isEmpty());
        plugin.beforeSnapshot(known);
        GpuSnapshot listed = sampler.takeSnapshot(values.vramHeadroomMiB(), now);
        GpuSnapshot snapshot = managedMemory.charge(listed, known, stored.gpus());
        metrics.countXids(snapshot.xids());
        gpuEvents.recordXids(snapshot);
        AdmissionPolicy own = AdmissionPolicy.of(spec, health.update(snapshot, now), overrides.review(spec, snapshot));
        DesiredGrants desired = view.desiredGrants();
        ledger = ledger.settle(stored.grants(), desired, snapshot);
        AdmissionPolicy policy = updatePlugin(view, snapshot, own, now);
        Map<String, PodState> pods = view.podStateByGrant();
        Freezer.Input freezing = new Freezer.Input(
                spec,
                pods,
                snapshot,
                listed,
                policy,
                values.vramHeadroomMiB(),
                stored,
                writer.isWriting(),
                finalThaw.beforeSync(view.node().isPresent(), now),
                plugin::capFlags,
                now);
        ledger = freezer.map(each -> each.advance(ledger, freezing)).orElse(ledger);
        finalThaw.afterSync(ledger.bookings());
        ledger = idle.update(ledger, view.runningGrants(), snapshot, now);
        PowerPolicySpec.Watchdog settings = spec.policyOrDefaults().watchdog();
        Watchdog.Evaluation danger = watchdog.evaluate(ledger, pods, snapshot, policy, settings, now);
        Checkpointer.Result checkpoints =
                checkpointer.advance(ledger, pods, snapshot, policy, stored, danger.inDanger(), now);
        ledger = watchdog.raiseAlarms(danger, checkpoints.ledger(), pods, snapshot, policy, settings, now);
        exits.record(
                view.endedPods(),
                ledger,
                desired,
                checkpoints.interrupted(),
                booking -> policy.gpuFailure(booking, snapshot).or(() -> health.crashCause(booking, snapshot, now)));

        Set<String> kept = new HashSet<>(unseenPods.update(ledger, pods.keySet(), snapshot, now));
        freezer.ifPresent(each -> kept.addAll(each.restoring()));
        ledger = ledger.release(desired, snapshot, kept);
        unmanagedPods = spec.devicePlugin() ? UnmanagedPodFinder.find(view.unpinned(), snapshot, ledger) : List.of();
        driver.keepClosed(
                health.gpusToClose(snapshot, uuid -> !ledger.bookingsOn(uuid).isEmpty(), now));

        finishSync(view, snapshot, policy, checkpoints, danger, desired, now);
        return snapshot;
    }

    /** Answers the new grants, writes the status, and sets the time of the next sync. */
    private void finishSync(
            NodeClient.View view,
            GpuSnapshot snapshot,
            AdmissionPolicy policy,
            Checkpointer.Result checkpoints,
            Watchdog.Evaluation danger,
            DesiredGrants desired,
            Duration now) {
        List<Grant> unanswered = spec.grants().stream()
                .filter(grant -> ledger.answer(grant.id()).isEmpty())
                .toList();
        List<Grant> ready = readingAges.update(unanswered, snapshot);
        boolean mayWrite = !writer.isWriting();
        Optional<Duration> writeDelay = view.node()
                .filter(_ -> mayWrite)
                .flatMap(node -> answerAndReport(node, ready, snapshot, policy, checkpoints.awaitsWrite(), now));
        boolean awaited = checkpoints.pending()
                || ready.size() < unanswered.size()
                || freezer.filter(Freezer::isPending).isPresent();
        if (!mayWrite
                || awaited
                || checkpoints.awaitsWrite()
                || freezer.filter(Freezer::hasPods).isPresent()) {
            writer.syncAfterWrite();
        }
        schedule.onSync(snapshot, result(awaited, danger, desired, writeDelay), spec.policyOrDefaults(), values, now);
        freezer.flatMap(Freezer::nextLook).ifPresent(delay -> schedule.requestSync(now.plus(delay)));
    }

    /** Updates the pods' caps, and runs the checks of the cap and of freezing. The returned policy closes the GPUs that they block. */
    private AdmissionPolicy updatePlugin(
            NodeClient.View view, GpuSnapshot snapshot, AdmissionPolicy own, Duration now) {
        GrantLedger settled = freezer.map(each -> each.addReports(ledger)).orElse(ledger);
        AdmissionPolicy policy = own.withObstacles(uuid -> freezer.flatMap(each -> each.obstacle(uuid)));
        Predicate<GpuDevice> takesGrants =
                gpu -> policy.closed(gpu, new GpuLoad(gpu, settled)).isEmpty();
        ledger = plugin.update(new KubeletPlugin.Input(settled, snapshot, view.claimByGrant(), spec, takesGrants, now));
        Predicate<GpuDevice> isIdle = gpu -> CapCheck.mayRunOn(gpu, settled.bookings(), spec)
                && !plugin.obstacle(gpu.uuid()).equals(Optional.of(UnavailableReason.CAP_CHECK))
                && takesGrants.test(gpu);
        freezer.ifPresent(each -> each.prove(snapshot, isIdle, now));
        return policy.withObstacles(plugin::obstacle);
    }

    /** A policy that cannot be read counts as the default one. The operator reports the mistake. */
    private void setSpec(GpuNodeSpec next) {
        spec = next;
        try {
            values = PolicyValues.of(spec.policyOrDefaults());
        } catch (InvalidValueException e) {
            values = PolicyValues.of(PowerPolicySpec.DEFAULTS);
        }
    }

    /** Lets each part continue from what an earlier run of the agent stored. Returns the status if it is of this boot. */
    private GpuNodeStatus recall(GpuNodeStatus found) {
        boolean sameBoot = ledger.bootId().equals(found.bootId());
        GpuNodeStatus stored = sameBoot ? found : GpuNodeStatus.NONE;
        sampler.recall(stored.gpus());
        health.recall(stored.gpus());
        exitLog.recall(found.exits());
        overrides.recall(found.ignoredProcesses(), sameBoot);
        power.ifPresent(controller ->
                controller.recall(found, sameBoot, spec.policyOrDefaults().mode()));
        return stored;
    }

    /**
     * Answers the grants, and offers the resulting status for writing.
     *
     * @param urgent a signal waits for the write, so any change is written at once
     * @return how soon to come back for a write that is still owed
     */
    private Optional<Duration> answerAndReport(
            StoredGpuNode node,
            List<Grant> grants,
            GpuSnapshot snapshot,
            AdmissionPolicy policy,
            boolean urgent,
            Duration now) {
        GrantLedger decided = GrantAdmission.decide(ledger, grants, snapshot, policy);
        Instant wallNow = clock.instant();
        exitLog.update(decided::hasAnswerForPod, wallNow);
        List<Condition> previous = node.status().conditions();
        List<Condition> proofs = Stream.concat(
                        plugin.condition(previous, wallNow).stream(),
                        freezer
                                .map(Freezer::proof)
                                .map(proof -> Conditions.next(
                                        previous,
                                        GpuNodeStatus.FREEZE_PROVEN,
                                        proof.proven(),
                                        proof.reason(),
                                        proof.message(),
                                        wallNow))
                                .stream())
                .toList();
        GpuNodeStatus base = NodeStatusFactory.of(decided, snapshot, policy, node, proofs, wallNow)
                .withExits(exitLog.exits())
                .withUnmanagedPods(unmanagedPods);
        GpuNodeStatus status = power.flatMap(PowerController::report)
                .map(report -> report.addTo(base, node.status(), wallNow))
                .orElse(base);
        metrics.observe(status);
        gpuEvents.recordChanges(
                status.gpus(), snapshot.problems(), policy.overrides().errors());

        StatusChange change = StatusChange.between(ExitLog.withoutExpired(node.status(), wallNow), status);
        List<GrantAnswer> newAnswers = decided.answers().stream()
                .filter(answer -> ledger.answer(answer.id()).isEmpty())
                .toList();
        return writer.offer(
                node, status, urgent && change != StatusChange.NONE ? StatusChange.DECISION : change, newAnswers, now);
    }

    private PollSchedule.SyncResult result(
            boolean awaited, Watchdog.Evaluation danger, DesiredGrants desired, Optional<Duration> writeDelay) {
        PollSchedule.Urgency memory = switch (danger.concern()) {
            case NONE -> PollSchedule.Urgency.NORMAL;
            case RISING -> PollSchedule.Urgency.MEMORY_RISING;
            case NEAR_LIMIT -> PollSchedule.Urgency.MEMORY_NEAR_LIMIT;
        };
        return new PollSchedule.SyncResult(
                awaited ? PollSchedule.Urgency.AWAITED : memory,
                ledger.bookings().stream()
                        .map(GrantAnswer::id)
                        .filter(desired::ended)
                        .collect(Collectors.toSet()),
                ledger.bookings().stream().anyMatch(booking -> booking.alarm() != null),
                writeDelay);
    }
}
