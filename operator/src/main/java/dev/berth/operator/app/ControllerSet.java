package dev.berth.operator.app;

import dev.berth.operator.binding.AdmissionActivity;
import dev.berth.operator.binding.GpuNodeWriter;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.operator.binding.SnapshotUpdater;
import dev.berth.operator.binding.Ungater;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.eviction.EvictionController;
import dev.berth.operator.eviction.RequestWriter;
import dev.berth.operator.gang.GangTracker;
import dev.berth.operator.gpuqueue.GpuQueueController;
import dev.berth.operator.node.AgentLiveness;
import dev.berth.operator.node.OtherAllocators;
import dev.berth.operator.queue.Backoffs;
import dev.berth.operator.scheduler.Scheduler;
import dev.berth.operator.workload.ExitTracker;
import dev.berth.operator.workload.MirrorController;
import dev.berth.operator.workload.OverrunBackoff;
import dev.berth.operator.workload.OverrunController;
import dev.berth.operator.workload.PodQueue;
import dev.berth.operator.workload.PredecessorTracker;
import dev.berth.operator.workload.QueueUpdater;
import dev.berth.operator.workload.ReplacementTracker;
import dev.berth.operator.workload.WorkloadController;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Creates the leader's controllers and connects them. */
final class ControllerSet {
    final InstantSource clock;
    final AdmissionActivity admissions;
    final Backoffs backoffs;
    final AgentLiveness agents;
    final OtherAllocators allocators;
    final Scheduler scheduler;
    final GrantTracker grants;
    final SnapshotUpdater snapshot;
    final GpuNodeWriter gpuNodes;
    final Ungater ungater;
    final ExitTracker exits;
    final ReplacementTracker replacements;
    final OverrunController overruns;
    final GangTracker gangs;
    final QueueUpdater queue;
    final EvictionController evictions;
    final WorkloadController workloads;
    final MirrorController mirrors;
    final GpuQueueController gpuQueues;
    final List<WorkQueue> workQueues = new ArrayList<>();

    ControllerSet(OperatorContext context, RequestWriter requests, AdmissionActivity admissions) {
        this.admissions = admissions;
        ClusterCache cache = context.cache();
        clock = context.clock();
        SchedulerConfig config = context.config();
        backoffs = new Backoffs(clock);
        agents = new AgentLiveness(clock);
        allocators = new OtherAllocators(cache);
        scheduler = new Scheduler(config.strategy(), context.ids());
        grants = new GrantTracker(cache, agents, backoffs, context.events(), config);
        snapshot = new SnapshotUpdater(cache, grants, allocators, agents, backoffs, config, scheduler.snapshot());
        gpuNodes =
                new GpuNodeWriter(cache, grants, allocators, context.api(), context.events(), config.gpuNodes(), clock);
        ungater = new Ungater(context, grants, backoffs);
        exits = new ExitTracker(cache, grants, clock);
        replacements = new ReplacementTracker(cache, context.pods(), clock);
        OverrunBackoff overrunBackoff = new OverrunBackoff();
        overruns = new OverrunController(context, replacements, overrunBackoff);
        gangs = new GangTracker(context, grants, exits, scheduler, backoffs);
        queue = new QueueUpdater(
                cache,
                grants,
                new PodQueue(cache, scheduler, gangs),
                replacements,
                new PredecessorTracker(cache, grants, agents, exits, clock),
                backoffs,
                overrunBackoff);
        evictions = new EvictionController(
                context,
                grants,
                agents,
                new EvictionController.Scheduling(scheduler.snapshot(), backoffs),
                exits,
                requests,
                gangs);
        workloads = new WorkloadController(context, grants, exits, queue, replacements);
        mirrors = new MirrorController(context, admissions);
        gpuQueues = new GpuQueueController(context, scheduler, workloads.positions());
        workQueues.addAll(List.of(gpuNodes.queue(), gangs.sizes().queue()));
        workQueues.addAll(ungater.queues());
        workQueues.addAll(evictions.queues());
        workQueues.addAll(List.of(replacements.queue(), workloads.queue(), mirrors.queue(), gpuQueues.queue()));
    }

    /** When any of them next has something to do, if nothing changes. */
    Stream<Instant> dueTimes() {
        return Stream.concat(
                        workQueues.stream().map(WorkQueue::nextDue),
                        Stream.of(
                                backoffs.nextDue(),
                                agents.nextDue(),
                                allocators.nextDue(),
                                grants.nextDue(),
                                exits.nextDue(),
                                replacements.nextDue(),
                                gangs.nextDue(),
                                queue.nextDue(),
                                scheduler.nextDue(),
                                gpuQueues.nextDue(),
                                workloads.positions().nextDue()))
                .flatMap(Optional::stream);
    }
}
