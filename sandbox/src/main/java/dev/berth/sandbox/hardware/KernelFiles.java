package dev.berth.sandbox.hardware;

import static java.util.Objects.requireNonNull;

import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.process.ProcStat;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Lays a node's {@code /proc} and the fixed parts of its {@code /sys}, in the kernel's formats. */
public record KernelFiles(NodeDir node) {
    public static final int CPUS = 64;
    private static final int NUMA_NODES = 2;
    private static final Map<String, String> CPUFREQ = Map.of(
            "cpuinfo_min_freq", "800000",
            "cpuinfo_max_freq", "3500000",
            "scaling_min_freq", "800000",
            "scaling_max_freq", "3500000",
            "scaling_cur_freq", "3500000",
            "scaling_driver", "intel_cpufreq",
            "scaling_governor", "schedutil",
            "scaling_available_governors", "performance powersave schedutil");

    public void boot() {
        Disk.write(node.proc().resolve("sys/kernel/random/boot_id"), UUID.randomUUID() + "\n");
        Disk.write(node.proc().resolve("meminfo"), "MemTotal:       536870912 kB\nMemAvailable:   520093696 kB\n");
        Disk.folder(node.kubelet().resolve("pods"));
        put("fs/cgroup/cgroup.controllers", "cpuset cpu io memory pids");
    }

    public String bootId() {
        return Disk.read(node.proc().resolve("sys/kernel/random/boot_id")).strip();
    }

    /** Two sockets, with the first half of the GPUs on the first. */
    public void layTopology(List<SimulatedGpu> gpus) {
        put("devices/system/cpu/online", "0-" + (CPUS - 1));
        put("devices/system/node/online", "0-" + (NUMA_NODES - 1));
        int cpusEach = CPUS / NUMA_NODES;
        for (int numa = 0; numa < NUMA_NODES; numa++) {
            put("devices/system/node/node" + numa + "/cpulist", numa * cpusEach + "-" + ((numa + 1) * cpusEach - 1));
        }
        for (SimulatedGpu gpu : gpus) {
            put(
                    "bus/pci/devices/" + gpu.busId() + "/numa_node",
                    String.valueOf(gpu.index() * NUMA_NODES / gpus.size()));
        }
        for (int cpu = 0; cpu < CPUS; cpu++) {
            String policy = "devices/system/cpu/cpufreq/policy" + cpu + "/";
            CPUFREQ.forEach((name, value) -> put(policy + name, value));
            put(policy + "affected_cpus", String.valueOf(cpu));
            put(policy + "related_cpus", String.valueOf(cpu));
            link(node.sys().resolve("devices/system/cpu/cpu" + cpu + "/cpufreq"), "../cpufreq/policy" + cpu);
        }
    }

    /** Shows a process in a cgroup. One that goes onto a GPU does this for itself first, with the same result. */
    public void layProcess(long pid, String cgroup) {
        Path entry = node.proc().resolve(String.valueOf(pid));
        for (String name : List.of("stat", "status", "comm", "cmdline", "task")) {
            link(entry.resolve(name), "/proc/" + pid + "/" + name);
        }
        Disk.write(entry.resolve("cgroup"), "0::" + cgroup + "\n");
    }

    public void pruneProcesses() {
        pids().stream()
                .filter(pid -> ProcStat.of(pid).isEmpty())
                .forEach(pid -> Disk.delete(node.proc().resolve(pid.toString())));
    }

    public List<Long> pids() {
        return ProcStat.pidsIn(node.proc());
    }

    private void put(String path, String value) {
        Disk.write(node.sys().resolve(path), value + "\n");
    }

    private static void link(Path link, String target) {
        try {
            Disk.folder(requireNonNull(link.getParent()));
            Files.createSymbolicLink(link, Path.of(target));
        } catch (FileAlreadyExistsException _) {
            // The target follows from the link's own name, so it is the same.
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
