package dev.berth.agent.scheduling;

import dev.berth.agent.boost.Boost;
import dev.berth.agent.boost.Boosts;
import dev.berth.agent.boost.GpuPod;
import dev.berth.agent.boost.KernelScheduler;
import dev.berth.agent.boost.KernelScheduler.NotAttached;
import dev.berth.agent.boost.SchedulerCounts;
import dev.berth.agent.boost.SchedulerState;
import dev.berth.agent.boost.SchedulerState.Reason;
import dev.berth.agent.journal.Journal;
import dev.berth.api.PowerPolicySpec.CpuScheduler;
import io.fabric8.generator.annotation.Default;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Follows the policy's {@code cpuScheduler}. The first pass puts back the weights that a killed agent left raised. */
public final class CpuScheduling implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(CpuScheduling.class);
    private static final String NO_CGROUP_V2 = "The node has no cgroup v2 hierarchy, so no pod is boosted";

    private final Boosts boosts = new Boosts();
    private final Path controllers;
    private final CgroupIndex cgroups;
    private final Weights weights;
    private final KernelScheduler.Loader loader;
    private @Nullable KernelScheduler attached;

    /** Why sched_ext is not tried again until the policy has asked for something else. Each try can stall the node. */
    private @Nullable SchedulerState givenUp;

    private boolean closed;
    private volatile SchedulerState state = SchedulerState.HANDS_OFF;
    private volatile SchedulerCounts counts = SchedulerCounts.NONE;

    public CpuScheduling(Path sysRoot, Journal journal, KernelScheduler.Loader loader) {
        this.controllers = sysRoot.resolve("fs/cgroup/cgroup.controllers");
        this.cgroups = new CgroupIndex(sysRoot);
        this.weights = new Weights(journal, cgroups::folder);
        this.loader = loader;
    }

    /** Pods that are left out lose their boost. */
    public synchronized void pass(CpuScheduler asked, List<GpuPod> pods, Duration now) {
        if (closed) {
            return;
        }
        List<Boost> due = boosts.decide(pods, now);
        if (asked != CpuScheduler.SchedExt) {
            detach();
            givenUp = null;
        }
        SchedulerState next = switch (asked) {
            case Default -> SchedulerState.HANDS_OFF;
            case Weights -> SchedulerState.WEIGHTS;
            case SchedExt -> givenUp != null ? givenUp : feed(due);
        };
        boolean weighs = next.inForce() == CpuScheduler.Weights;
        Optional<String> problem = weights.apply(weighs ? due : List.of())
                .or(() -> weighs && !Files.exists(controllers) ? Optional.of(NO_CGROUP_V2) : Optional.empty());
        report(problem.map(next::withWeightsFailing).orElse(next));
    }

    public SchedulerState state() {
        return state;
    }

    /** As of the last pass. Any thread may ask. */
    public SchedulerCounts counts() {
        return counts;
    }

    @Override
    public synchronized void close() {
        pass(CpuScheduler.Default, List.of(), Duration.ZERO);
        closed = true;
    }

    private SchedulerState feed(List<Boost> due) {
        try {
            if (attached == null) {
                attached = loader.attach();
            }
            counts = attached.drain();
            Optional<String> ejection = attached.ejection();
            if (ejection.isPresent()) {
                return giveUp(Reason.Ejected, "The kernel threw the scheduler out: " + ejection.get());
            }
            Map<Long, Boost> byCgroup = new HashMap<>();
            due.forEach(boost -> cgroups.id(boost.podUid()).ifPresent(id -> byCgroup.put(id, boost)));
            attached.apply(byCgroup);
            return SchedulerState.SCHED_EXT;
        } catch (NotAttached e) {
            // Another scheduler may leave, as that of the agent before this one does, and looking costs nothing.
            String why = String.valueOf(e.getMessage());
            return e.reason() == Reason.AnotherScheduler
                    ? SchedulerState.fallback(e.reason(), why)
                    : giveUp(e.reason(), why);
        } catch (IOException e) {
            return giveUp(Reason.LoadFailed, "The scheduler's maps could not be used (" + e.getMessage() + ")");
        }
    }

    private SchedulerState giveUp(Reason reason, String why) {
        detach();
        givenUp = SchedulerState.fallback(reason, why);
        return givenUp;
    }

    private void detach() {
        if (attached != null) {
            attached.close();
            attached = null;
        }
    }

    private void report(SchedulerState next) {
        if (!next.equals(state)) {
            LOG.atLevel(next.asAsked() ? Level.INFO : Level.WARN).log("{}", next.message());
        }
        state = next;
    }
}
