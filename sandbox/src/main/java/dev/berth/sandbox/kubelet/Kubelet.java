package dev.berth.sandbox.kubelet;

import dev.berth.sandbox.hardware.KernelFiles;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.home.SandboxSpec;
import dev.berth.sandbox.process.ProcStat;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.node.v1.RuntimeClassBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives each pod that is bound to one of the sandbox's nodes a worker, and keeps the nodes alive. */
public final class Kubelet {
    private static final Logger LOG = LoggerFactory.getLogger(Kubelet.class);

    private final Install install;
    private final SandboxDir dir;
    private final KubernetesClient client;
    private final DraPlugins plugins;
    private final Map<String, NodeDir> nodes;
    private final Map<String, PodWorker> workers = new ConcurrentHashMap<>();

    public Kubelet(Install install, SandboxDir dir, KubernetesClient client) {
        this.install = install;
        this.dir = dir;
        this.client = client;
        this.plugins = new DraPlugins(dir);
        this.nodes = dir.nodes().stream().collect(Collectors.toMap(NodeDir::name, node -> node));
    }

    public void start() {
        client.resource(new RuntimeClassBuilder()
                        .withNewMetadata()
                        .withName("nvidia")
                        .endMetadata()
                        .withHandler("nvidia")
                        .build())
                .serverSideApply();
        Provisioner provisioner = new Provisioner(client, dir);
        provisioner.createStorageClass();
        InformerChanges.follow(
                client.persistentVolumeClaims().inAnyNamespace(),
                Duration.ofSeconds(5),
                provisioner::provision,
                _ -> {});
        InformerChanges.follow(client.persistentVolumes(), Duration.ofSeconds(5), provisioner::reclaim, _ -> {});
        InformerChanges.follow(
                client.pods().inAnyNamespace().withoutField("spec.nodeName", ""),
                Duration.ZERO,
                this::changed,
                this::gone);
        repeat("heartbeat", Duration.ofSeconds(10), () -> NodeRegistry.beat(client, nodes.keySet()));
        repeat(
                "cgroup-counters",
                Duration.ofMillis(100),
                () -> workers.values().forEach(worker -> worker.runtime().refreshCounters()));
        if (dir.shape().agents() == SandboxSpec.Agents.ONE_PER_PROCESS) {
            nodes.values().forEach(node -> repeat("plugins", Duration.ofMillis(100), () -> plugins.discover(node)));
        }
        repeat("host-files", Duration.ofMillis(500), this::refreshHostFiles);
    }

    private void changed(Pod pod) {
        NodeDir node = nodes.get(pod.getSpec().getNodeName());
        // As on a real node, a pod that had already ended when it was first seen is not run.
        boolean ended = Set.of("Succeeded", "Failed").contains(pod.getStatus().getPhase());
        if (node != null && (!ended || workers.containsKey(pod.getMetadata().getUid()))) {
            workers.computeIfAbsent(pod.getMetadata().getUid(), _ -> startWorker(pod, node))
                    .update(pod);
        }
    }

    private PodWorker startWorker(Pod pod, NodeDir node) {
        PodWorker worker = new PodWorker(
                client,
                pod,
                wake -> new LocalRuntime(
                        install,
                        dir,
                        node,
                        new ApiObjects(client, pod.getMetadata().getNamespace()),
                        plugins,
                        pod,
                        wake));
        Thread.ofVirtual().name(pod.getMetadata().getName()).start(worker);
        return worker;
    }

    private void gone(Pod pod) {
        PodWorker worker = workers.remove(pod.getMetadata().getUid());
        if (worker != null) {
            worker.podIsGone();
        }
    }

    private void refreshHostFiles() {
        List<LocalRuntime> busy = workers.values().stream()
                .map(PodWorker::runtime)
                .filter(LocalRuntime::hasProcesses)
                .toList();
        List<ProcStat> processes = busy.isEmpty() ? List.of() : ProcStat.all();
        busy.forEach(runtime -> runtime.refreshHostFiles(processes));
        nodes.values().forEach(node -> new KernelFiles(node).pruneProcesses());
    }

    private static void repeat(String name, Duration pause, Runnable chore) {
        Runnable guarded = () -> {
            try {
                chore.run();
            } catch (RuntimeException e) {
                LOG.warn("{} failed, and will be tried again: {}", name, e.toString());
            }
        };
        var _ = Executors.newSingleThreadScheduledExecutor(
                        Thread.ofPlatform().name(name).factory())
                .scheduleWithFixedDelay(guarded, 0, pause.toMillis(), TimeUnit.MILLISECONDS);
    }
}
