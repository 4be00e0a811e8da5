package dev.berth.sandbox.cluster;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.hardware.KernelFiles;
import dev.berth.sandbox.hardware.Simctl;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.home.SandboxSpec;
import dev.berth.sandbox.kubelet.NodeRegistry;
import dev.berth.sandbox.process.Daemon;
import dev.berth.sandbox.process.Polling;
import dev.berth.sandbox.process.ProcessTree;
import dev.berth.sandbox.process.StartGate;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** The order in which a sandbox comes up and goes down. */
public final class Lifecycle {
    private Lifecycle() {}

    /** Returns with everything ready, or with everything that it started ended. */
    public static void up(UpRequest request) throws IOException {
        SandboxDir dir = request.dir();
        try (FileChannel _ = dir.claim()) {
            if (isUp(dir)) {
                throw new SandboxException(
                        "a sandbox is already up in " + dir.root() + "; end it with 'berth-sandbox down'");
            }
            down(dir);
            dir.reset(request.shape());
            // One hook serves for both a failure and Ctrl-C, which the detached daemons don't get.
            Thread cleanUp = new Thread(() -> {
                StartGate.close();
                down(dir);
            });
            Runtime.getRuntime().addShutdownHook(cleanUp);
            bringUp(request, new Startup());
            Runtime.getRuntime().removeShutdownHook(cleanUp);
        }
    }

    public static boolean isUp(SandboxDir dir) {
        return dir.isSandbox() && Daemon.all(dir).stream().anyMatch(Daemon::isRunning);
    }

    /** Ends every process. Logs, volumes and the GPUs' counters stay until the next {@code up}. */
    public static void down(SandboxDir dir) {
        List<ProcessTree> daemons = Daemon.all(dir).stream()
                .flatMap(daemon -> daemon.process().stream())
                .filter(ProcessTree::rootLives)
                .toList();
        // First, so that it starts no more containers. Nothing else has state worth a graceful end.
        new Daemon(dir, "kubelet").stop(Duration.ofSeconds(5));
        Daemon.all(dir).forEach(Daemon::kill);
        ProcessTree.loadAll(dir.containers()).forEach(ProcessTree::kill);
        // Nobody removes these records, so one may be old enough for its number to be somebody else's session.
        ProcessTree.loadAll(dir.unmanagedProcesses()).stream()
                .filter(ProcessTree::rootLives)
                .forEach(ProcessTree::kill);
        Disk.delete(dir.containers());
        Disk.delete(dir.secrets());
        Polling.within(Duration.ofSeconds(3), () -> daemons.stream().noneMatch(ProcessTree::showsInProc));
    }

    private static void bringUp(UpRequest request, Startup startup) throws IOException {
        SandboxDir dir = request.dir();
        Pki pki = new Pki(dir.secrets());
        ControlPlane controlPlane = new ControlPlane(dir, pki, startup);
        startup.say("starting etcd and the API server");
        layNodes(request);
        Kubeconfig kubeconfig = controlPlane.startApiServer(request.audit() ? new AuditLog(dir).flags() : List.of());

        try (KubernetesClient client = Kubeconfig.connect(dir.kubeconfig())) {
            startup.say("starting the scheduler, the controllers and %s simulated node(s)"
                    .formatted(request.shape().nodes()));
            NodeRegistry.register(client, dir);
            List<String> kubeletCommand = List.of(
                    request.install().program("berth-sandbox"),
                    "kubelet",
                    "--dir",
                    dir.root().toString());
            Daemon kubelet = new Daemon(dir, "kubelet").define(kubeletCommand, Map.of(), dir.root(), null);
            startup.start(kubelet);
            controlPlane.startScheduler();

            boolean withBerth = request.shape().agents() != SandboxSpec.Agents.NONE;
            BerthParts berth = new BerthParts(request, startup, client, kubeconfig);
            if (withBerth) {
                // Before the controllers start: the garbage collector looks for new kinds only every 30 s.
                berth.installCrds();
            }
            Daemon controllers = controlPlane.startControllerManager();
            if (withBerth) {
                startup.say("starting the operator");
                berth.startOperator();
                startup.say("starting the agents");
                berth.startAgents();
                berth.waitUntilReady();
            }
            startup.waitFor(
                    "the default service account",
                    controllers,
                    () -> client.serviceAccounts().withName("default").get() != null);
            startup.waitFor(
                    "the nodes' first heartbeat",
                    kubelet,
                    () -> NodeRegistry.haveBeaten(client, request.shape().nodes()));
        }
        startup.say("ready");
    }

    private static void layNodes(UpRequest request) {
        SandboxSpec shape = request.shape();
        Simctl simctl = new Simctl(request.install());
        List<NodeDir> nodes = request.dir().nodes();
        for (int index = 0; index < nodes.size(); index++) {
            NodeDir node = nodes.get(index);
            simctl.create(node, shape.model(index), shape.gpus());
            KernelFiles files = new KernelFiles(node);
            files.boot();
            if (shape.agents() != SandboxSpec.Agents.LIGHT) {
                files.layTopology(simctl.smi(List.of(node)));
            }
        }
    }
}
