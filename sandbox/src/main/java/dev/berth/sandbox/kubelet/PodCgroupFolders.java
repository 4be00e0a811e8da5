package dev.berth.sandbox.kubelet;

import dev.berth.sandbox.hardware.Cgroup;
import dev.berth.sandbox.hardware.KernelFiles;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.process.ProcStat;
import dev.berth.sandbox.process.ProcessTree;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A pod's cgroup and its containers', named as the cgroupfs driver names them. Only a pod with a process has them. */
final class PodCgroupFolders {
    private static final long DEFAULT_WEIGHT = 100;

    private record Member(ProcessTree tree, Cgroup cgroup, Set<Long> shown) {}

    private final NodeDir node;
    private final String path;
    private final long weight;
    private final Map<String, Member> containers = new ConcurrentHashMap<>();
    private @Nullable Cgroup own;

    PodCgroupFolders(NodeDir node, Pod pod) {
        this.node = node;
        String qos = pod.getStatus().getQosClass();
        String tier = qos.equals("Guaranteed") ? "" : qos.toLowerCase(Locale.ROOT) + "/";
        this.path = "/kubepods/" + tier + "pod" + pod.getMetadata().getUid();
        double cpus = pod.getSpec().getContainers().stream()
                .map(container -> container.getResources().getRequests().get("cpu"))
                .mapToDouble(cpu -> cpu == null ? 0 : cpu.getNumericalAmount().doubleValue())
                .sum();
        // Kubernetes maps CPU shares, from 2 to 262144, onto weights from 1 to 10000.
        this.weight = 1 + (Math.clamp((long) (cpus * 1024), 2, 262_144) - 2L) * 9999 / 262_142;
    }

    String pathOf(String containerId) {
        return path + "/" + containerId;
    }

    boolean hasContainers() {
        return !containers.isEmpty();
    }

    /** A kubelet creates the pod's cgroup before it has the pod's claims prepared. */
    synchronized void create() {
        if (own == null) {
            own = new Cgroup(node, path, weight);
            own.limitMemory(OptionalLong.empty());
        }
    }

    synchronized void add(String containerId, Container container, ProcessTree tree) {
        Cgroup cgroup = new Cgroup(node, pathOf(containerId), DEFAULT_WEIGHT);
        Quantity limit = container.getResources().getLimits().get("memory");
        cgroup.limitMemory(
                limit == null
                        ? OptionalLong.empty()
                        : OptionalLong.of(limit.getNumericalAmount().longValue()));
        containers.put(containerId, new Member(tree, cgroup, new HashSet<>()));
    }

    synchronized void drop(String containerId) {
        Member member = containers.remove(containerId);
        if (member != null) {
            member.cgroup().remove();
        }
    }

    synchronized void refresh(List<ProcStat> processes) {
        List<ProcStat> everyone = new ArrayList<>();
        containers.forEach((id, member) -> {
            List<ProcStat> members = member.tree().members(processes);
            member.shown().retainAll(members.stream().map(ProcStat::pid).toList());
            for (ProcStat process : members) {
                if (member.shown().add(process.pid())) {
                    new KernelFiles(node).layProcess(process.pid(), pathOf(id));
                }
            }
            member.cgroup().update(members, members);
            everyone.addAll(members);
        });
        if (own != null) {
            own.update(List.of(), everyone);
        }
    }

    synchronized void refreshCounters() {
        if (own != null) {
            own.refreshCounters();
        }
    }

    synchronized void remove() {
        if (own != null) {
            own.remove();
            own = null;
        }
    }
}
