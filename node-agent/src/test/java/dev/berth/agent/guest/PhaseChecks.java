package dev.berth.agent.guest;

import static dev.berth.agent.guest.Checks.between;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.cpu.BoostCandidate;
import dev.berth.agent.cpu.CpuBoost;
import dev.berth.agent.cpu.SchedulerCounts;
import dev.berth.agent.cpu.SchedulerCounts.Count;
import dev.berth.agent.guest.Guest.Pod;
import dev.berth.api.MlPhase;
import java.util.BitSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** The phase map changes when a task runs, on one CPU whose clock counts instructions. */
record PhaseChecks(Guest guest) {
    /** The kernel ends a slice at its next tick, and these kernels tick 250 times a second. */
    private static final double TICK_MS = 4;

    void run(Checks checks) {
        checks.check("a boosted phase preempts on waking, and the others wait", this::preemption);
        checks.check("the override lets the launcher alone preempt in GpuCompute", this::launcher);
        checks.check("each phase has its slice", this::slices);
        checks.check("long waits are drained from the ring, and those that overflow it are counted", this::events);
    }

    private void preemption() {
        Pod pod = crowdedPod();
        Load sleeper = guest.start(pod, "nap");
        for (MlPhase phase : MlPhase.values()) {
            guest.schedule(pod.in(MlPhase.Idle));
            guest.schedule(pod.in(phase));
            SchedulerCounts before = guest.scheduling.counts();
            boolean boosted = CpuBoost.factor(phase, 0) > 1;
            between("median wake-up in " + phase + ", ms", medianWakeUpMs(sleeper), boosted ? 0 : 5, boosted ? 1 : 100);
            guest.schedule(pod.in(phase));
            SchedulerCounts after = guest.scheduling.counts();
            assertThat(after.of(phase).count()).isGreaterThan(before.of(phase).count());
            assertThat(after.of(Count.PREEMPTIONS) - before.of(Count.PREEMPTIONS))
                    .isGreaterThanOrEqualTo(boosted ? 100 : 0);
        }
        guest.schedule(pod.in(MlPhase.DataLoading));
        guest.schedule();
        between("once the pod is pruned", medianWakeUpMs(sleeper), 5, 100);
    }

    private void launcher() {
        Pod pod = crowdedPod();
        Load launcher = guest.start(pod, "nap");
        Load worker = guest.start(pod, "spin");
        guest.schedule(pod.in(MlPhase.GpuCompute, Set.of(launcher.pid()), new BitSet()));
        between("the launcher's median wake-up, ms", medianWakeUpMs(launcher), 0, 1);
        guest.schedule(pod.in(MlPhase.GpuCompute, Set.of(worker.pid()), new BitSet()));
        between("once the override names another process", medianWakeUpMs(launcher), 5, 500);
    }

    private void slices() {
        Pod pod = guest.pod(100);
        Load one = guest.start(pod, "spin");
        guest.start(pod, "spin");
        Map<MlPhase, Integer> slicesMs = new TreeMap<>(Map.of(
                MlPhase.DataLoading, 5, MlPhase.NcclCollective, 10, MlPhase.OptimizerStep, 3, MlPhase.GpuCompute, 20));
        slicesMs.forEach((phase, ms) -> {
            guest.schedule(pod.in(MlPhase.Idle));
            guest.schedule(pod.in(phase));
            Guest.sleep(0.2);
            long[] before = one.schedstat();
            Guest.sleep(2);
            long[] after = one.schedstat();
            between(
                    "mean turn in " + phase + ", ms",
                    (after[0] - before[0]) / 1e6 / (after[2] - before[2]),
                    ms * 0.85,
                    ms + TICK_MS);
        });
    }

    private void events() {
        Pod pod = guest.pod(100);
        IntStream.range(0, 4).forEach(_ -> guest.start(pod, "spin"));
        BoostCandidate stepping = pod.in(MlPhase.OptimizerStep);
        guest.schedule(stepping);
        long dropped = guest.scheduling.counts().of(Count.DROPPED_EVENTS);
        Guest.sleep(1);
        guest.schedule(stepping);
        SchedulerCounts.Waits waits = guest.scheduling.counts().longWaitsByPod().get(pod.uid());
        between("mean long wait, ms", waits.total().toNanos() / 1e6 / waits.count(), 5, 50);
        assertThat(guest.scheduling.counts().of(Count.DROPPED_EVENTS)).isEqualTo(dropped);
        Guest.sleep(15);
        guest.schedule(stepping);
        between(
                "dropped in 15 s without a drain",
                guest.scheduling.counts().of(Count.DROPPED_EVENTS) - dropped,
                1,
                5000);
        guest.schedule();
        guest.schedule();
        assertThat(guest.scheduling.counts().longWaitsByPod()).isEmpty();
    }

    private Pod crowdedPod() {
        guest.start(guest.pod(100), "spin");
        guest.start(guest.pod(100), "spin");
        return guest.pod(100);
    }

    private static double medianWakeUpMs(Load sleeper) {
        Guest.sleep(0.2);
        long skipped = sleeper.wakeUps();
        Guest.sleep(2);
        return sleeper.wakeUpMs(skipped, 50);
    }
}
