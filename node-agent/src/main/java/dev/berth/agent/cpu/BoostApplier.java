package dev.berth.agent.cpu;

import dev.berth.agent.cpu.KernelScheduler.NotAttached;
import dev.berth.agent.cpu.SchedulerState.Reason;
import dev.berth.agent.host.HostSettings;
import dev.berth.agent.host.PodCgroups;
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

/**
 * Applies the boosts with the scheduler that the policy's {@code cpuScheduler} asks for. Its first call also restores
 * the weights that a killed agent left raised.
 */
public final class BoostApplier implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(BoostApplier.class);
    private static final String NO_CGROUP_V2 = "The node has no cgroup v2 hierarchy, so no pod is boosted";

    private final BoostPolicy boosts = new BoostPolicy();
    private final Path controllers;
    private final PodCgroups cgroups;
    private final CgroupWeights weights;
    private final KernelScheduler.Loader loader;
    private @Nullable KernelScheduler attached;

    /**
     * Why sched_ext has failed. It is not tried again until the policy changes, because each try can stall the node.
     */
    private @Nullable SchedulerState givenUp;

    private boolean closed;
    private volatile SchedulerState state = SchedulerState.DEFAULT;
    private volatile SchedulerCounts counts = SchedulerCounts.NONE;

    public BoostApplier(HostSettings host, KernelScheduler.Loader loader) {
        this.controllers = host.sysRoot().resolve("fs/cgroup/cgroup.controllers");
        this.cgroups = host.cgroups();
        this.weights = new CgroupWeights(host.journal(), cgroups::folder);
        this.loader = loader;
    }

    /** Boosts these pods, and takes the boost away from all others. */
    public synchronized void apply(CpuScheduler asked, List<BoostCandidate> pods, Duration now) {
        if (closed) {
            return;
        }
        List<CpuBoost> due = boosts.decide(pods, now);
        if (asked != CpuScheduler.SchedExt) {
            detach();
            givenUp = null;
        }
        SchedulerState next = switch (asked) {
            case Default -> SchedulerState.DEFAULT;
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

    /** Returns the counts as of the last call. Any thread may ask. */
    public SchedulerCounts counts() {
        return counts;
    }

    @Override
    public synchronized void close() {
        apply(CpuScheduler.Default, List.of(), Duration.ZERO);
        closed = true;
    }

    private SchedulerState feed(List<CpuBoost> due) {
        try {
            if (attached == null) {
                attached = loader.attach();
            }
            counts = attached.drain();
            Optional<String> ejection = attached.ejection();
            if (ejection.isPresent()) {
                return giveUp(Reason.Ejected, "The kernel threw the scheduler out: " + ejection.get());
            }
            Map<Long, CpuBoost> byCgroup = new HashMap<>();
            due.forEach(boost -> cgroups.id(boost.podUid()).ifPresent(id -> byCgroup.put(id, boost)));
            attached.apply(byCgroup);
            return SchedulerState.SCHED_EXT;
        } catch (NotAttached e) {
            // Another scheduler may be detached soon, as the previous agent's is, and checking again costs nothing.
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
