package dev.berth.agent;

import dev.berth.agent.boost.SchedulerCounts;
import dev.berth.agent.checkpoint.Checkpointer;
import dev.berth.agent.checkpoint.PodFiles;
import dev.berth.agent.checkpoint.PodState;
import dev.berth.agent.cluster.Cluster;
import dev.berth.agent.cluster.PinnedPod;
import dev.berth.agent.cluster.StoredNode;
import dev.berth.agent.exit.ExitLog;
import dev.berth.agent.exit.ExitRecorder;
import dev.berth.agent.gpu.Glance;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.XidEvent;
import dev.berth.agent.host.Surveyor;
import dev.berth.agent.ledger.Admission;
import dev.berth.agent.ledger.Card;
import dev.berth.agent.ledger.Claims;
import dev.berth.agent.ledger.EntryBook;
import dev.berth.agent.ledger.Health;
import dev.berth.agent.ledger.HealthProblem;
import dev.berth.agent.ledger.Ledger;
import dev.berth.agent.ledger.ManagedMemory;
import dev.berth.agent.ledger.Rules;
import dev.berth.agent.ledger.Survey;
import dev.berth.agent.ledger.UnseenPods;
import dev.berth.agent.metrics.Exposition;
import dev.berth.agent.metrics.Readings;
import dev.berth.agent.process.HostProcesses;
import dev.berth.agent.status.StatusChange;
import dev.berth.agent.status.StatusReport;
import dev.berth.agent.status.WriteSchedule;
import dev.berth.agent.tuning.Assignment;
import dev.berth.agent.tuning.PowerLoop;
import dev.berth.agent.watchdog.Watchdog;
import dev.berth.agent.watchdog.WatchdogController;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PolicyValues;
import dev.berth.api.PowerPolicySpec;
import dev.berth.request.InvalidValueException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One pass of the agent: it reads the GPUs, settles the ledger, looks after the pods, admits grants and reports. */
public final class Reconciler {
    private static final Logger LOG = LoggerFactory.getLogger(Reconciler.class);

    /** A status on its way to the API server, and the answers that are new in it. */
    private record Write(CompletableFuture<Cluster.Outcome> outcome, List<GrantAnswer> fresh) {}

    /** How soon the pods need the next pass, and whether a signal waits for the status to be written. */
    private record Attention(Pace.Urgency urgency, boolean awaitsWrite) {}

    private final Cluster cluster;
    private final Surveyor surveyor;
    private final Checkpointer checkpointer;
    private final WatchdogController watchdog;
    private final ExitLog exitLog = new ExitLog();
    private final ExitRecorder exits = new ExitRecorder(exitLog);
    private final Optional<PowerLoop> power;
    private final CardNews news;
    private final InstantSource clock;
    private final WriteSchedule schedule = new WriteSchedule();
    private final Pace pace = new Pace();
    private final Readings readings = new Readings();
    private final Health health = new Health();
    private final ManagedMemory managedMemory = new ManagedMemory();
    private final UnseenPods unseenPods = new UnseenPods();
    private final EntryBook entries = new EntryBook();
    private Ledger ledger;
    private GpuNodeSpec spec = new GpuNode().getSpec();
    private @Nullable Write write;
    private @Nullable Lull lull;

    /** The node that the agent works on, in one boot. */
    public record Host(String bootId, GpuDriver driver, HostProcesses processes, PodFiles files) {}

    Reconciler(
            Host host,
            Cluster cluster,
            Optional<PowerLoop> power,
            AgentEvent.Sink sink,
            InstantSource clock,
            Supplier<String> ids) {
        AgentEvent.Sink events = readings.counting(sink);
        this.ledger = new Ledger(host.bootId());
        this.cluster = cluster;
        this.surveyor = new Surveyor(host.driver(), host.processes());
        this.checkpointer = new Checkpointer(host.processes(), host.files(), events, clock);
        this.watchdog = new WatchdogController(host.processes(), host.files(), events, ids);
        this.power = power;
        this.news = new CardNews(events);
        this.clock = clock;
    }

    /**
     * A pass with no power control. It starts no thread, and reads no clock and no file of its own.
     *
     * @param ids gives a string that it has never given before, also in an earlier run of the agent
     */
    public static Reconciler create(
            Host host, Cluster cluster, AgentEvent.Sink events, InstantSource clock, Supplier<String> ids) {
        return new Reconciler(host, cluster, Optional.empty(), events, clock, ids);
    }

    /**
     * The cards are read after the view was taken, so that no grant is judged by a reading older than itself.
     *
     * @param uptime from a clock that never steps
     * @return how long to wait for the next pass, if nothing changes in the cluster
     */
    public Duration pass(Cluster.View view, Duration uptime) {
        lull = null;
        view.node().ifPresent(node -> spec = node.spec());
        PolicyValues policy = policy();
        GpuNodeStatus found = view.node().map(StoredNode::status).orElse(GpuNodeStatus.NONE);
        boolean sameBoot = ledger.bootId().equals(found.bootId());
        GpuNodeStatus stored = sameBoot ? found : GpuNodeStatus.NONE;
        surveyor.recall(stored.gpus());
        health.recall(stored.gpus());
        exitLog.recall(found.exits());
        entries.recall(found.ignoredProcesses(), sameBoot);
        Survey survey = managedMemory.charge(
                surveyor.take(policy.vramHeadroomMiB()), ledger.adopt(stored.grants()), stored.gpus());
        Rules rules = Rules.of(spec, checkHealth(survey, uptime), entries.review(spec, survey));

        Claims claims = new Claims(
                view.node().map(node -> node.spec().grants()),
                view.pods().stream()
                        .filter(pod -> pod.state().isActive())
                        .map(PinnedPod::grant)
                        .toList());
        collectWrite(uptime);
        ledger = ledger.settle(stored.grants(), claims, survey);
        Attention attention = attendToPods(view.pods(), claims, survey, rules, stored, uptime);
        Set<String> shown = view.pods().stream().map(pod -> pod.grant().id()).collect(Collectors.toSet());
        ledger = ledger.release(claims, survey, unseenPods.update(ledger, shown, survey, uptime));
        surveyor.keepClosed(health.gpusToClose(survey, ledger, uptime));
        power.ifPresent(loop -> loop.assign(
                new Assignment(survey.cards(), ledger.bookings(), spec, policy.pollInterval(), priorities(view)),
                found,
                ledger.bootId()));
        Optional<Duration> writeDelay =
                view.node().flatMap(node -> answer(node, survey, rules, attention.awaitsWrite(), uptime));

        Set<String> draining = ledger.bookings().stream()
                .map(GrantAnswer::id)
                .filter(claims::ended)
                .collect(Collectors.toSet());
        Duration poll = pace.next(policy, draining, attention.urgency(), uptime);
        if (draining.isEmpty() && isUntroubled(survey)) {
            lull = new Lull(survey.cards(), poll, uptime.plus(sooner(writeDelay, Pace.lull(attention.urgency()))));
        }
        return sooner(writeDelay, poll);
    }

    /**
     * A poll at which the cluster has no news.
     *
     * @return how long to wait for the next; empty if a glance is not enough, and a pass is due
     */
    public Optional<Duration> glance(Duration uptime) {
        List<Glance> glances = lull == null ? List.of() : surveyor.glance();
        power.ifPresent(loop -> loop.show(glances));
        return Optional.ofNullable(lull).flatMap(known -> known.next(glances, uptime));
    }

    private Map<String, HealthProblem> checkHealth(Survey survey, Duration uptime) {
        List<XidEvent> xids = surveyor.takeXids();
        readings.countXids(xids);
        news.tellXids(xids, survey);
        return health.update(survey, xids, uptime);
    }

    /** Takes the checkpoints one step on, raises alarms and records exits. Each step sees what the one before found. */
    private Attention attendToPods(
            List<PinnedPod> pods, Claims claims, Survey survey, Rules rules, GpuNodeStatus stored, Duration uptime) {
        Map<String, PodState> states = new HashMap<>();
        pods.forEach(pod -> states.put(pod.grant().id(), pod.state()));
        PowerPolicySpec.Watchdog settings = spec.policyOrDefaults().watchdog();
        Watchdog.Verdict verdict = watchdog.look(ledger, states, survey, rules, settings, uptime);
        Checkpointer.Result checkpoints =
                checkpointer.advance(ledger, states, survey, rules, stored, verdict.inDanger(), uptime);
        ledger = watchdog.raiseAlarms(verdict, checkpoints.ledger(), states, survey, rules, settings, uptime);
        exits.record(
                pods.stream().flatMap(pod -> pod.ended().stream()).toList(),
                ledger,
                claims,
                checkpoints.interrupted(),
                booking -> rules.gpuFailure(booking, survey).or(() -> health.crashCause(booking, survey, uptime)));
        Pace.Urgency memory = verdict.restless() ? Pace.Urgency.CLIMBING : Pace.Urgency.CALM;
        return new Attention(
                checkpoints.pending() ? Pace.Urgency.CHECKPOINT_PENDING : memory, checkpoints.awaitsWrite());
    }

    /** The ledger has an answer to each grant of the spec, and to each grant that has not been released. */
    private static boolean holdsGrant(Ledger decided, String podUid) {
        return decided.answers().stream().anyMatch(answer -> answer.pod().uid().equals(podUid));
    }

    private boolean isUntroubled(Survey survey) {
        // A glance would open a GPU whose reset check is due, and leave it open until the next pass.
        return survey.problems().isEmpty()
                && survey.cards().stream().allMatch(Card::measured)
                && ledger.bookings().stream().allMatch(each -> each.alarm() == null);
    }

    private static Duration sooner(Optional<Duration> one, Duration other) {
        return one.filter(delay -> delay.compareTo(other) < 0).orElse(other);
    }

    /**
     * Decides and reports, unless a write is under way: one at a time, so that each rests on the last one's fate.
     *
     * @param urgent any change is written at once
     * @return when to come back for a write that is still owed
     */
    private Optional<Duration> answer(StoredNode node, Survey survey, Rules rules, boolean urgent, Duration uptime) {
        if (write != null) {
            return Optional.empty();
        }
        Ledger decided = Admission.decide(ledger, spec.grants(), survey, rules);
        Instant now = clock.instant();
        exitLog.update(uid -> holdsGrant(decided, uid), now);
        GpuNodeStatus cards = StatusReport.of(decided, survey, rules, node.generation(), node.status(), now)
                .withExits(exitLog.exits());
        GpuNodeStatus status = power.flatMap(PowerLoop::report)
                .map(report -> report.addTo(cards, node.status(), now))
                .orElse(cards);
        readings.observe(status);
        news.tell(status.gpus(), survey.problems(), rules.entries().errors());
        StatusChange found = StatusChange.between(ExitLog.withoutExpired(node.status(), now), status);
        StatusChange change = urgent && found != StatusChange.NONE ? StatusChange.DECISION : found;
        Optional<Duration> delay = schedule.delay(change, uptime);
        if (delay.filter(Duration::isZero).isEmpty()) {
            return delay;
        }
        write = new Write(
                cluster.write(node, status),
                decided.answers().stream()
                        .filter(answer -> ledger.answer(answer.id()).isEmpty())
                        .toList());
        return collectWrite(uptime)
                .filter(outcome -> outcome != Cluster.Outcome.STORED)
                .flatMap(_ -> schedule.delay(change, uptime));
    }

    /**
     * New answers enter the ledger only with a write that was, or may have been, stored. Those of a write that is known
     * to have failed were seen by nobody, and may rest on a status that lacked bookings, so they are decided again.
     */
    private Optional<Cluster.Outcome> collectWrite(Duration uptime) {
        Write done = write;
        if (done == null || !done.outcome().isDone()) {
            return Optional.empty();
        }
        write = null;
        Cluster.Outcome outcome = done.outcome()
                .exceptionally(error -> {
                    LOG.error("A write of the status failed", error);
                    return Cluster.Outcome.UNKNOWN;
                })
                .join();
        if (outcome == Cluster.Outcome.STORED || outcome == Cluster.Outcome.UNKNOWN) {
            ledger = ledger.adopt(done.fresh());
        }
        if (outcome == Cluster.Outcome.STORED) {
            schedule.written(uptime);
        } else if (outcome != Cluster.Outcome.OUTDATED) {
            schedule.failed(uptime);
        }
        return Optional.of(outcome);
    }

    /** Returns the metrics in Prometheus' text format. Any thread may call it. */
    public String metrics() {
        return new Exposition(
                        readings.copy(), power.map(PowerLoop::schedulerCounts).orElse(SchedulerCounts.NONE))
                .text();
    }

    /** The operator reports a policy that cannot be read. */
    private PolicyValues policy() {
        try {
            return PolicyValues.of(spec.policyOrDefaults());
        } catch (InvalidValueException e) {
            return PolicyValues.of(PowerPolicySpec.DEFAULTS);
        }
    }

    private static Map<String, Integer> priorities(Cluster.View view) {
        return view.pods().stream()
                .filter(pod -> pod.state().phase() != PodState.Phase.REMOVED)
                .collect(Collectors.toMap(pod -> pod.grant().pod().uid(), PinnedPod::priority, Math::max));
    }
}
