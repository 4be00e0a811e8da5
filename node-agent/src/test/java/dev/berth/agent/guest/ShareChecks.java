package dev.berth.agent.guest;

import static dev.berth.agent.guest.Checks.between;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.cpu.BoostCandidate;
import dev.berth.agent.cpu.SchedulerCounts.Count;
import dev.berth.agent.guest.Guest.Pod;
import dev.berth.api.MlPhase;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Kubernetes' requests and limits under the scheduler, on one CPU whose clock counts instructions. */
record ShareChecks(Guest guest) {
    private static final double SECONDS = 6;

    void run(Checks checks) {
        checks.check("cpu.max holds a boosted busy loop", () -> limit(Pod::folder, 1));
        checks.check(
                "a container's cpu.max holds its four boosted busy loops together", () -> limit(Pod::container, 4));
        checks.check("cpu.weight splits the CPU", () -> weights("spin", 1));
        checks.check("more processes gain a pod nothing", () -> weights("spin", 6));
        checks.check("threads that take turns gain a pod nothing", () -> weights("relay", 1));
        checks.check("cpu.weight holds through the hierarchy, and a boost stays among siblings", this::hierarchy);
        checks.check("priority scales the boost, within bounds", this::priority);
        checks.check("the lightest pod and the most limited one outlast the kernel's watchdog", this::extremes);
    }

    private void limit(Function<Pod, Path> where, int loops) {
        Pod pod = guest.pod(100);
        Guest.write(where.apply(pod).resolve("cpu.max"), "20000 100000");
        IntStream.range(0, loops).forEach(_ -> guest.start(pod, "spin"));
        guest.schedule(pod.in(MlPhase.DataLoading));
        between("percent of a CPU, alone", Usage.percents(SECONDS, pod)[0], 18, 22);
        busy(guest.pod(100));
        between("beside a busy pod", Usage.percents(SECONDS, pod)[0], 18, 22);
        Guest.write(where.apply(pod).resolve("cpu.max"), "max");
        between("with the limit lifted", Usage.percents(2, pod)[0], 80, 100);
    }

    private void weights(String lightKind, int lightProcesses) {
        guest.schedule();
        Pod light = guest.pod(100);
        IntStream.range(0, lightProcesses).forEach(_ -> guest.start(light, lightKind));
        between("percent for 100 against 900", Usage.split(SECONDS, light, busy(guest.pod(900)))[0], 7, 13);
    }

    private void hierarchy() {
        guest.schedule();
        Path burstable = guest.group("burstable", 100);
        Pod small = busy(guest.pod(burstable, 100));
        Pod large = busy(guest.pod(burstable, 300));
        Pod guaranteed = busy(guest.pod(100));
        double[] split = Usage.split(SECONDS, small, large, guaranteed);
        between("percent for a quarter of a half", split[0], 9.5, 15.5);
        between("for three quarters of it", split[1], 34.5, 40.5);
        guest.schedule(small.in(MlPhase.DataLoading));
        split = Usage.split(SECONDS, small, large, guaranteed);
        between("for the first when boosted", split[0], 44.2, 50.2);
        between("for the pod outside", split[2], 47, 53);
    }

    private void priority() {
        Pod claimant = guest.pod(100);
        guest.schedule(claimant.in(MlPhase.DataLoading));
        busy(claimant);
        Pod neighbour = busy(guest.pod(5000));
        Map<Integer, Double> percents =
                new TreeMap<>(Map.of(Integer.MIN_VALUE, 33.3, 0, 50.0, Integer.MAX_VALUE, 66.7));
        percents.forEach((priority, due) -> {
            guest.schedule(new BoostCandidate(
                    claimant.uid(), priority, MlPhase.DataLoading, OptionalDouble.empty(), Set.of(), new BitSet()));
            between("percent at priority " + priority, Usage.split(3, claimant, neighbour)[0], due - 3, due + 3);
        });
    }

    private void extremes() {
        guest.schedule();
        Pod limited = guest.pod(100);
        Guest.write(limited.folder().resolve("cpu.max"), "1000 1000000");
        IntStream.range(0, 32).forEach(_ -> guest.start(limited, "spin"));
        Load lightest = guest.start(guest.pod(guest.group("besteffort", 1), 1), "spin");
        Pod heavy = busy(guest.pod(10_000));
        guest.schedule(heavy.in(MlPhase.DataLoading));
        long rescues = guest.scheduling.counts().of(Count.RESCUES);
        for (int round = 0; round < 4; round++) {
            long work = lightest.work();
            between("percent under a limit of 0.1", Usage.percents(10, limited)[0], 0, 0.5);
            assertThat(lightest.work()).isGreaterThan(work);
        }
        guest.schedule();
        assertThat(guest.scheduling.counts().of(Count.RESCUES)).isGreaterThan(rescues);
    }

    private Pod busy(Pod pod) {
        guest.start(pod, "spin");
        return pod;
    }
}
