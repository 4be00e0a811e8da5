package dev.berth.agent.freeze.local;

import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.host.PodCgroup;
import dev.berth.agent.host.PodCgroups;
import dev.berth.agent.host.ProcessIdentity;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Checks that the host has room for a pod's GPU memory. The driver puts that memory into the process itself, so it counts
 * against the limits of the container and of each cgroup above it.
 */
record HostMemory(Path procRoot, PodCgroups cgroups) {
    private static final long MIB = 1 << 20;
    /** The driver needs some memory of its own, and the pod's other threads keep running. */
    private static final long MARGIN_MIB = 256;
    /** The kubelet evicts pods before the node's memory is used up. */
    private static final int NODE_RESERVE_PERCENT = 5;

    Optional<String> findShortage(String podUid, List<GpuProcess> processes, long growthMiB, long pendingMiB) {
        if (processes.isEmpty()) {
            return Optional.empty();
        }
        Path pod = cgroups.folder(podUid)
                .filter(folder -> Files.exists(folder.resolve("memory.max")))
                .orElse(null);
        if (pod == null
                || processes.stream()
                        .anyMatch(process -> process.listed().usedMiB().isEmpty())) {
            return Optional.of(
                    "The agent cannot read its memory limit or its use of the GPU. Freezing needs cgroup v2.");
        }
        List<Path> containers = PodCgroups.subfolders(pod);
        long totalMiB = sumMiB(processes.stream()) + growthMiB;
        return containers.stream()
                .filter(container -> processes.stream().anyMatch(process -> mayRunIn(process, container, containers)))
                .flatMap(container -> findShortageIn(
                        container,
                        "Its container's",
                        growthMiB
                                + sumMiB(
                                        processes.stream().filter(process -> mayRunIn(process, container, containers))))
                        .stream())
                .findFirst()
                .or(() -> findShortageIn(pod, "The pod's", totalMiB))
                .or(() -> Stream.iterate(
                                pod.getParent(),
                                above -> above != null && Files.exists(above.resolve("memory.max")),
                                Path::getParent)
                        .flatMap(above -> findShortageIn(above, "The kubelet's", totalMiB + pendingMiB).stream())
                        .findFirst())
                .or(() -> findNodeShortage(totalMiB + pendingMiB));
    }

    /** A process whose container is not known may be in any. */
    private static boolean mayRunIn(GpuProcess process, Path container, List<Path> containers) {
        return process.identity()
                .flatMap(ProcessIdentity::cgroup)
                .flatMap(PodCgroup::containerId)
                .filter(id -> containers.stream().anyMatch(each -> isNamedAfter(each, id)))
                .map(id -> isNamedAfter(container, id))
                .orElse(true);
    }

    private static boolean isNamedAfter(Path cgroup, String containerId) {
        return String.valueOf(cgroup.getFileName()).contains(containerId);
    }

    private static Optional<String> findShortageIn(Path cgroup, String whose, long vramMiB) {
        OptionalLong limit = number(cgroup.resolve("memory.max"), "");
        if (limit.isEmpty() || vramMiB == 0) {
            return Optional.empty();
        }
        // The kernel gives up cached files before it kills a process.
        Path stat = cgroup.resolve("memory.stat");
        long used = number(cgroup.resolve("memory.current"), "").orElse(limit.getAsLong())
                - number(stat, "active_file ").orElse(0)
                - number(stat, "inactive_file ").orElse(0);
        return compare(whose + " memory limit", (limit.getAsLong() - used) / MIB, vramMiB);
    }

    private Optional<String> findNodeShortage(long vramMiB) {
        Path file = procRoot.resolve("meminfo");
        long reserveKib = number(file, "MemTotal: +").orElse(0) * NODE_RESERVE_PERCENT / 100;
        return compare("The node's memory", (number(file, "MemAvailable: +").orElse(0) - reserveKib) / 1024, vramMiB);
    }

    private static Optional<String> compare(String what, long roomMiB, long vramMiB) {
        return Optional.of("%s leaves room for %s MiB, and %s MiB are needed."
                        .formatted(what, Math.max(0, roomMiB), vramMiB + MARGIN_MIB))
                .filter(_ -> roomMiB < vramMiB + MARGIN_MIB);
    }

    private static long sumMiB(Stream<GpuProcess> processes) {
        return processes
                .mapToLong(process -> process.listed().usedMiB().orElse(0))
                .sum();
    }

    private static OptionalLong number(Path file, String prefix) {
        Matcher found = Pattern.compile("(?m)^" + prefix + "(\\d{1,18})\\b").matcher(PodCgroups.read(file));
        return found.find() ? OptionalLong.of(Long.parseLong(found.group(1))) : OptionalLong.empty();
    }
}
