package dev.berth.agent.guest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.cpu.BoostApplier;
import dev.berth.agent.cpu.BoostCandidate;
import dev.berth.agent.cpu.SchedulerState;
import dev.berth.agent.cpu.bpf.SchedExtLoader;
import dev.berth.agent.host.HostSettings;
import dev.berth.agent.host.Journal;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec.CpuScheduler;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.UUID;
import java.util.function.BooleanSupplier;

/** The guest as a node: cgroups as a kubelet lays them, workloads in them, and the agent's CPU scheduling. */
final class Guest implements AutoCloseable {
    static final Path SYS = Path.of("/sys");
    static final Path SCRATCH = Path.of("/dev/shm");
    static final int ALL_CPUS = 0xf;

    private static final Path ROOT = SYS.resolve("fs/cgroup");
    private static final Path KUBEPODS = ROOT.resolve("kubepods");

    final BoostApplier scheduling = scheduling();
    private final List<Load> loads = new ArrayList<>();
    private final Deque<Path> cgroups = new ArrayDeque<>();

    /** A pod's cgroup, with one container's below it. */
    record Pod(String uid, Path folder) {
        Path container() {
            return folder.resolve("container");
        }

        BoostCandidate in(MlPhase phase) {
            return in(phase, Set.of(), new BitSet());
        }

        BoostCandidate in(MlPhase phase, Set<Long> pids, BitSet near) {
            return new BoostCandidate(uid, 0, phase, OptionalDouble.empty(), pids, near);
        }
    }

    /** Everything here changes the kernel that it runs on, so it refuses any but the one that run.sh boots. */
    Guest() {
        if (!read(Path.of("/proc/cmdline")).contains("berth.guest")) {
            throw new IllegalStateException("This runs only in the QEMU guest; use make test-bpf or make bench-cpu.");
        }
        write(ROOT.resolve("cgroup.subtree_control"), "+cpu");
        folder(KUBEPODS);
        write(KUBEPODS.resolve("cgroup.subtree_control"), "+cpu");
    }

    static BoostApplier scheduling() {
        return new BoostApplier(
                new HostSettings(SYS, new Journal(SCRATCH.resolve("state"), "guest")), new SchedExtLoader(SYS));
    }

    void pass(CpuScheduler asked, BoostCandidate... pods) {
        scheduling.apply(asked, List.of(pods), now());
    }

    /** Fails unless the scheduler is attached afterwards. */
    void schedule(BoostCandidate... pods) {
        pass(CpuScheduler.SchedExt, pods);
        assertThat(scheduling.state()).isEqualTo(SchedulerState.SCHED_EXT);
    }

    /** Moves this JVM beside the pods, where an agent runs. */
    void becomePod() {
        folder(KUBEPODS.resolve("agent"));
        write(KUBEPODS.resolve("agent/cgroup.procs"), "0");
    }

    Path group(String name, int weight) {
        return cgroup(KUBEPODS.resolve(name), weight);
    }

    Pod pod(int weight) {
        return pod(KUBEPODS, weight);
    }

    Pod pod(Path parent, int weight) {
        write(parent.resolve("cgroup.subtree_control"), "+cpu");
        String uid = new UUID(System.nanoTime(), cgroups.size()).toString();
        Pod pod = new Pod(uid, cgroup(parent.resolve("pod" + uid), weight));
        write(pod.folder().resolve("cgroup.subtree_control"), "+cpu");
        cgroup(pod.container(), 100);
        return pod;
    }

    Load start(Pod pod, String kind) {
        return start(pod, kind, ALL_CPUS);
    }

    Load start(Pod pod, String kind, int cpuMask) {
        Load load = new Load(pod.container(), cpuMask, kind);
        loads.add(load);
        return load;
    }

    /** Ends every workload, and removes every pod. */
    void clear() {
        cgroups.forEach(cgroup -> write(cgroup.resolve("cpu.max"), "max"));
        cgroups.forEach(cgroup -> write(cgroup.resolve("cgroup.kill"), "1"));
        loads.forEach(Load::close);
        loads.clear();
        while (!cgroups.isEmpty()) {
            await("a cgroup to empty", cgroups.pop().toFile()::delete);
        }
    }

    @Override
    public void close() {
        scheduling.close();
        clear();
    }

    static String kernelState() {
        return read(SYS.resolve("kernel/sched_ext/state"));
    }

    static Duration now() {
        return Duration.ofNanos(System.nanoTime());
    }

    static void await(String what, BooleanSupplier condition) {
        Duration deadline = now().plusMinutes(5);
        while (!condition.getAsBoolean()) {
            assertThat(now()).as("waiting for " + what).isLessThan(deadline);
            sleep(0.05);
        }
    }

    static void sleep(double seconds) {
        try {
            Thread.sleep(Math.round(seconds * 1000));
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static String read(Path file) {
        try {
            return Files.readString(file).strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void write(Path file, String text) {
        try {
            Files.writeString(file, text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void say(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }

    private Path cgroup(Path folder, int weight) {
        folder(folder);
        cgroups.push(folder);
        write(folder.resolve("cpu.weight"), String.valueOf(weight));
        return folder;
    }

    private static void folder(Path folder) {
        assertThat(Files.isDirectory(folder) || folder.toFile().mkdir()).isTrue();
    }
}
