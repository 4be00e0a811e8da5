package dev.berth.agent;

import dev.berth.agent.cluster.Cluster;
import dev.berth.agent.cluster.PinnedPod;
import dev.berth.agent.cluster.StoredNode;
import dev.berth.agent.gpu.Glance;
import dev.berth.agent.host.Surveyor;
import dev.berth.agent.ledger.Admission;
import dev.berth.agent.ledger.Claims;
import dev.berth.agent.ledger.EntryBook;
import dev.berth.agent.ledger.Health;
import dev.berth.agent.ledger.Ledger;
import dev.berth.agent.ledger.Rules;
import dev.berth.agent.ledger.Survey;
import dev.berth.agent.metrics.Readings;
import dev.berth.agent.status.StatusChange;
import dev.berth.agent.status.StatusReport;
import dev.berth.agent.status.WriteSchedule;
import dev.berth.agent.tuning.Assignment;
import dev.berth.agent.tuning.PowerLoop;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PolicyValues;
import dev.berth.api.PowerPolicySpec;
import dev.berth.request.InvalidValueException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.process.HostProcesses;
import dev.berth.agent.checkpoint.PodFiles;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One pass of the agent: look, settle the ledger, guard the cards, admit, report. */
public final class Reconciler {
    private static final Logger LOG = LoggerFactory.getLogger(Reconciler.class);

    /** A status on its way to the API server, and the answers that are new in it. */
    private record Write(CompletableFuture<Cluster.Outcome> outcome, List<GrantAnswer> fresh) {}

    private final Cluster cluster;
    private final Surveyor surveyor;
    private final Guard guard;
    private final Optional<PowerLoop> power;
    private final CardNews news;
    private final InstantSource clock;
    private final WriteSchedule schedule = new WriteSchedule();
    private final Pace pace = new Pace();
    private final Readings readings = new Readings();
    private final Health health = new Health();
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
            AgentEvent.Sink events,
            InstantSource clock,
            Supplier<String> ids) {
        this.ledger = new Ledger(host.bootId());
        this.cluster = cluster;
        this.surveyor = new Surveyor(host.driver(), host.processes());
        this.guard = new Guard(
                new Checkpointer(host.processes(), host.files(), events, clock),
                new Aftermath(host.processes(), host.files()),
                events,
                clock,
                ids);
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
        health.recall(stored.gpus(), uptime);
        entries.recall(found.ignoredProcesses(), sameBoot);
        Survey survey = surveyor.take(policy.vramHeadroomMiB());
        Rules rules = Rules.of(spec, health.judge(survey, uptime), entries.review(spec, survey));

        Claims claims = new Claims(
                view.node().map(node -> node.spec().grants()),
                view.pods().stream()
                        .filter(PinnedPod::live)
                        .map(PinnedPod::grant)
                        .toList());
        collectWrite(uptime);
        ledger = ledger.settle(stored.grants(), claims, survey);
        Guard.Result guarded = guard.pass(
                ledger, view.pods(), survey, rules, spec.policyOrDefaults().watchdog(), uptime);
        ledger = guarded.ledger().release(claims, survey, guarded.unheard());
        power.ifPresent(loop -> loop.assign(
                new Assignment(survey.cards(), ledger.bookings(), spec, policy.pollInterval(), priorities(view)),
                found,
                ledger.bootId()));
        Optional<Duration> writeDelay = view.node().flatMap(node -> answer(node, survey, rules, uptime));

        Set<String> draining = ledger.bookings().stream()
                .map(GrantAnswer::id)
                .filter(claims::ended)
                .collect(Collectors.toSet());
        Duration poll = pace.next(policy, draining, guarded.urgency(), uptime);
        if (draining.isEmpty() && isUntroubled(survey)) {
            lull = new Lull(survey.cards(), poll, uptime.plus(sooner(writeDelay, Pace.lull(guarded.urgency()))));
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

    private boolean isUntroubled(Survey survey) {
        return survey.problems().isEmpty()
                && ledger.bookings().stream().allMatch(each -> each.alarm() == null && each.checkpoint() == null);
    }

    private static Duration sooner(Optional<Duration> one, Duration other) {
        return one.filter(delay -> delay.compareTo(other) < 0).orElse(other);
    }

    /**
     * Decides and reports, unless a write is under way: one at a time, so that each rests on the last one's fate.
     *
     * @return when to come back for a write that is still owed
     */
    private Optional<Duration> answer(StoredNode node, Survey survey, Rules rules, Duration uptime) {
        if (write != null) {
            return Optional.empty();
        }
        Ledger decided = Admission.decide(ledger, spec.grants(), survey, rules);
        GpuNodeStatus cards =
                StatusReport.of(decided, survey, rules, node.generation(), node.status(), clock.instant());
        GpuNodeStatus status = power.flatMap(PowerLoop::report)
                .map(report -> report.addTo(cards, node.status(), clock.instant()))
                .orElse(cards);
        readings.observe(status);
        news.tell(status.gpus(), survey.problems(), rules.entries().errors());
        StatusChange change = StatusChange.between(node.status(), status);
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

    Readings readings() {
        return readings;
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
                .collect(Collectors.toMap(pod -> pod.grant().pod().uid(), PinnedPod::priority, Math::max));
    }
}
