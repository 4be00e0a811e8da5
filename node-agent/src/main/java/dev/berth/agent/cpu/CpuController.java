package dev.berth.agent.cpu;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.host.HostSettings;
import dev.berth.agent.telemetry.NodeSnapshot;
import dev.berth.agent.telemetry.phase.PodActivity;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec.CpuScheduler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Applies the CPU boosts on a thread of its own, because attaching a sched_ext scheduler can take seconds. */
public final class CpuController {
    private static final Logger LOG = LoggerFactory.getLogger(CpuController.class);

    private record Request(CpuScheduler scheduler, List<BoostCandidate> pods, Duration at) {}

    /** An empty value stops the thread. */
    private final BlockingQueue<Optional<Request>> latest = new ArrayBlockingQueue<>(1);

    private final Thread thread = Thread.ofPlatform().name("cpu").daemon().unstarted(this::run);
    private final BoostApplier applier;
    private final NumaLayout numa;
    private Optional<CpuScheduler> lastScheduler = Optional.empty();
    private boolean stopped;

    private CpuController(HostSettings host, KernelScheduler.Loader loader) {
        applier = new BoostApplier(host, loader);
        numa = new NumaLayout(host.sysRoot());
    }

    /** Starts the thread, which first restores the weights that an earlier run of the agent left raised. */
    public static CpuController start(HostSettings host, KernelScheduler.Loader loader) {
        CpuController controller = new CpuController(host, loader);
        controller.thread.start();
        return controller;
    }

    /** Asks for the boosts that these phases call for, and returns at once. The maps are by pod UID. */
    public void update(
            CpuScheduler scheduler,
            NodeSnapshot snapshot,
            Map<String, MlPhase> phases,
            Map<String, Integer> priorities) {
        boolean staysOff = scheduler == CpuScheduler.Default && lastScheduler.equals(Optional.of(scheduler));
        lastScheduler = Optional.of(scheduler);
        if (staysOff && applier.state().equals(SchedulerState.DEFAULT)) {
            return;
        }
        List<BoostCandidate> pods = new ArrayList<>();
        if (scheduler != CpuScheduler.Default) {
            phases.forEach((uid, phase) -> pods.add(candidate(snapshot, uid, phase, priorities.getOrDefault(uid, 0))));
        }
        post(Optional.of(new Request(scheduler, pods, snapshot.at())));
    }

    public SchedulerState state() {
        return applier.state();
    }

    public SchedulerCounts counts() {
        return applier.counts();
    }

    /** Returns once the scheduler is detached and the weights are restored. */
    public void stop() throws InterruptedException {
        post(Optional.empty());
        thread.join();
    }

    /** A new request replaces one that the thread has not begun. */
    private synchronized void post(Optional<Request> request) {
        if (!stopped) {
            stopped = request.isEmpty();
            latest.clear();
            latest.add(request);
        }
    }

    private void run() {
        try (applier) {
            apply(new Request(CpuScheduler.Default, List.of(), Duration.ZERO));
            for (Optional<Request> request = latest.take(); request.isPresent(); request = latest.take()) {
                apply(request.get());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void apply(Request request) {
        try {
            applier.apply(request.scheduler(), request.pods(), request.at());
        } catch (RuntimeException e) {
            LOG.error("The CPU boosts could not be applied, and will be tried again", e);
        }
    }

    private BoostCandidate candidate(NodeSnapshot snapshot, String uid, MlPhase phase, int priority) {
        Set<Long> pids = new HashSet<>();
        Set<String> busIds = new HashSet<>();
        for (GpuDevice gpu : snapshot.gpus().gpus()) {
            gpu.processes().stream().filter(process -> process.belongsTo(uid)).forEach(process -> {
                pids.add(process.listed().pid());
                snapshot.sensorsOf(gpu).busId().ifPresent(busIds::add);
            });
        }
        OptionalDouble cores =
                snapshot.pods().getOrDefault(uid, PodActivity.UNSEEN).cpuCores();
        return new BoostCandidate(uid, priority, phase, cores, pids, numa.cpusNear(busIds));
    }
}
