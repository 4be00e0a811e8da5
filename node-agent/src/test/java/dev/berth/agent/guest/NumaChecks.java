package dev.berth.agent.guest;

import static dev.berth.agent.guest.Checks.between;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.cpu.NumaLayout;
import dev.berth.agent.cpu.SchedulerCounts.Count;
import dev.berth.agent.guest.Guest.Pod;
import dev.berth.api.MlPhase;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** The affinity map changes where a task runs, on four CPUs in two NUMA nodes. The clock here is the host's. */
record NumaChecks(Guest guest) {
    private static final int FIRST_NODE = 0b0011;
    private static final int SECOND_NODE = 0b1100;

    void run(Checks checks) {
        checks.check("it attaches, under its name", this::attaches);
        checks.check("loaders follow their GPU's NUMA node", this::steering);
        checks.check("a loader takes the least loaded CPU of that node", this::leastLoaded);
        checks.check("a loader stays within its own allowed CPUs", this::allowed);
        checks.check("busy loops spread over all CPUs", this::spreads);
        checks.check("cpu.max and cpu.weight hold on several CPUs", this::shares);
        checks.check("boosted busy loops on every CPU starve nothing for two minutes", this::starvation);
    }

    private void attaches() {
        guest.schedule();
        assertThat(Guest.kernelState()).isEqualTo("enabled");
        assertThat(Guest.read(Guest.SYS.resolve("kernel/sched_ext/root/ops"))).isEqualTo("berth");
    }

    private void steering() {
        Pod pod = guest.pod(100);
        List<Load> loaders = List.of(guest.start(pod, "spin"), guest.start(pod, "nap"));
        for (int node : new int[] {1, 0, 1}) {
            guest.schedule(pod.in(MlPhase.DataLoading, Set.of(), near(node)));
            between(
                    "percent of the work on node " + node,
                    percentOn(node == 0 ? FIRST_NODE : SECOND_NODE, loaders),
                    90,
                    100);
        }
        guest.schedule();
        assertThat(guest.scheduling.counts().of(Count.STEERED)).isPositive();
    }

    private void leastLoaded() {
        Pod pod = guest.pod(100);
        Load loader = guest.start(pod, "nap");
        guest.schedule(pod.in(MlPhase.DataLoading, Set.of(), near(1)));
        guest.start(guest.pod(100), "spin", 0b0100);
        guest.start(guest.pod(300), "spin", 0b1000);
        between("percent on CPU 2, the lighter", percentOn(0b0100, List.of(loader)), 90, 100);
        guest.start(guest.pod(900), "spin", 0b0100);
        between("on CPU 3, once that is", percentOn(0b1000, List.of(loader)), 90, 100);
    }

    private void allowed() {
        Pod pod = guest.pod(100);
        Load outside = guest.start(pod, "spin", FIRST_NODE);
        Load astride = guest.start(pod, "spin", 0b0110);
        guest.schedule(pod.in(MlPhase.DataLoading, Set.of(), near(1)));
        between("percent on node 0, if only that is allowed", percentOn(FIRST_NODE, List.of(outside)), 100, 100);
        between("on CPU 2, if 1 and 2 are", percentOn(0b0100, List.of(astride)), 90, 100);
    }

    private void spreads() {
        guest.schedule();
        Pod pod = guest.pod(100);
        IntStream.range(0, 4).forEach(_ -> guest.start(pod, "spin"));
        between("percent of a CPU for four", Usage.percents(5, pod)[0], 330, 440);
    }

    private void shares() {
        Pod limited = guest.pod(100);
        Pod light = guest.pod(100);
        Pod heavy = guest.pod(900);
        IntStream.range(0, 4).forEach(_ -> guest.start(limited, "spin"));
        Guest.write(limited.folder().resolve("cpu.max"), "150000 100000");
        guest.schedule(limited.in(MlPhase.DataLoading));
        between("percent of a CPU under a limit of 150", Usage.percents(15, limited)[0], 130, 165);
        Guest.write(limited.folder().resolve("cgroup.kill"), "1");
        for (int each = 0; each < 8; each++) {
            guest.start(light, "spin");
            guest.start(heavy, "spin");
        }
        between("percent for 100 against 900", Usage.split(15, light, heavy)[0], 7, 13);
    }

    private void starvation() {
        Pod greedy = guest.pod(10_000);
        List<Load> victims = new ArrayList<>();
        for (int cpu = 0; cpu < 4; cpu++) {
            victims.add(guest.start(guest.pod(1), cpu % 2 == 0 ? "spin" : "nap", 1 << cpu));
        }
        victims.add(guest.start(guest.pod(100), "relay"));
        guest.schedule(greedy.in(MlPhase.OptimizerStep));
        IntStream.range(0, 8).forEach(each -> guest.start(greedy, "spin", each < 4 ? 1 << each : Guest.ALL_CPUS));
        for (int round = 0; round < 12; round++) {
            List<Long> before = victims.stream().map(Load::work).toList();
            // The kernel does this in a worker on each CPU, and returns when all have run.
            Guest.write(Path.of("/proc/sys/vm/stat_refresh"), "1");
            Guest.sleep(10);
            IntStream.range(0, victims.size())
                    .forEach(each -> assertThat(victims.get(each).work()).isGreaterThan(before.get(each)));
            guest.schedule(greedy.in(MlPhase.OptimizerStep));
        }
        assertThat(Guest.kernelState()).isEqualTo("enabled");
    }

    /** run.sh puts a PCI bridge on each node, which stands for a GPU here. */
    private static BitSet near(int node) {
        BitSet cpus = new NumaLayout(Guest.SYS).cpusNear(List.of(node == 0 ? "0000:40:00.0" : "0000:80:00.0"));
        assertThat(cpus).isEqualTo(BitSet.valueOf(new long[] {node == 0 ? FIRST_NODE : SECOND_NODE}));
        return cpus;
    }

    private static double percentOn(int cpuMask, List<Load> loads) {
        Guest.sleep(1);
        List<long[]> before = loads.stream()
                .map(load -> new long[] {load.workOn(cpuMask), load.workOn(~cpuMask)})
                .toList();
        Guest.sleep(3);
        return IntStream.range(0, loads.size())
                .mapToDouble(each -> {
                    long on = loads.get(each).workOn(cpuMask) - before.get(each)[0];
                    long off = loads.get(each).workOn(~cpuMask) - before.get(each)[1];
                    return 100.0 * on / (on + off);
                })
                .min()
                .orElseThrow();
    }
}
