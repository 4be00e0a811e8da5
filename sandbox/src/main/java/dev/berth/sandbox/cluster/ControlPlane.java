package dev.berth.sandbox.cluster;

import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.Daemon;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** The real etcd, kube-apiserver, kube-scheduler and kube-controller-manager. */
record ControlPlane(SandboxDir dir, Pki pki, Startup startup) {
    // Sockets in a private folder: etcd has no authentication here, and no port of its own to clash. The names are
    // relative because a socket's path holds only 107 bytes, and etcd wants them to look like HOST:PORT.
    private static final String ETCD_CLIENTS = "unix://clients:0";
    private static final String ETCD_PEERS = "unix://peers:0";
    private static final int QPS = 5000;

    /** Returns when the API server is ready, and the administrator's kubeconfig is written. */
    Kubeconfig startApiServer(List<String> moreFlags) throws IOException {
        List<String> etcd = List.of(
                "etcd",
                "--data-dir=data",
                "--unsafe-no-fsync",
                "--logger=zap",
                "--listen-client-urls=" + ETCD_CLIENTS,
                "--advertise-client-urls=" + ETCD_CLIENTS,
                "--listen-peer-urls=" + ETCD_PEERS,
                "--initial-advertise-peer-urls=" + ETCD_PEERS,
                "--initial-cluster=default=" + ETCD_PEERS,
                "--heartbeat-interval=20",
                "--election-timeout=100");
        startup.start(new Daemon(dir, "etcd").define(etcd, Map.of(), Disk.privateFolder(dir.etcd()), null));
        pki.generate();
        String token = UUID.randomUUID().toString();
        Path tokens = Disk.write(dir.secrets().resolve("tokens.csv"), token + ",admin,admin,system:masters\n");

        Daemon server = new Daemon(dir, "apiserver");
        int chosen = startup.onFreePort(server, port -> {
            new Kubeconfig(port, pki.caBundle()).write(dir.kubeconfig(), "admin", token);
            List<String> command = new ArrayList<>(apiServerCommand(port, tokens));
            command.addAll(moreFlags);
            startup.start(server.define(command, Map.of(), dir.etcd(), port));
            try (KubernetesClient client = Kubeconfig.connect(dir.kubeconfig())) {
                startup.waitFor("the API server", server, () -> "ok".equals(client.raw("/readyz")));
            }
        });
        return new Kubeconfig(chosen, pki.caBundle());
    }

    private List<String> apiServerCommand(int port, Path tokens) {
        return List.of(
                "kube-apiserver",
                "--etcd-servers=" + ETCD_CLIENTS,
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--secure-port=" + port,
                "--endpoint-reconciler-type=none",
                "--tls-cert-file=" + pki.serverCertificate(),
                "--tls-private-key-file=" + pki.serverKey(),
                "--authorization-mode=Node,RBAC",
                "--token-auth-file=" + tokens,
                "--service-account-issuer=https://kubernetes.default.svc",
                // This flag is a list, which would split an absolute path at any comma.
                "--service-account-key-file=" + dir.etcd().relativize(pki.tokenPublicKey()),
                "--service-account-signing-key-file=" + pki.tokenSigningKey(),
                "--service-cluster-ip-range=10.96.0.0/16",
                "--allow-privileged",
                "--disable-admission-plugins=TaintNodesByCondition",
                "--enable-priority-and-fairness=false",
                "--max-requests-inflight=" + QPS,
                "--max-mutating-requests-inflight=" + QPS,
                "--profiling=false");
    }

    void startScheduler() {
        Path config = Disk.write(
                dir.secrets().resolve("scheduler.json"),
                JsonFiles.format(Map.of(
                        "apiVersion",
                        "kubescheduler.config.k8s.io/v1",
                        "kind",
                        "KubeSchedulerConfiguration",
                        "leaderElection",
                        Map.of("leaderElect", false),
                        "clientConnection",
                        Map.of("kubeconfig", dir.kubeconfig().toString(), "qps", QPS, "burst", QPS))));
        List<String> command = List.of("kube-scheduler", "--config=" + config, "--secure-port=0");
        startup.start(new Daemon(dir, "scheduler").define(command, Map.of(), dir.root(), null));
    }

    Daemon startControllerManager() {
        List<String> command = List.of(
                "kube-controller-manager",
                "--kubeconfig=" + dir.kubeconfig(),
                "--secure-port=0",
                "--leader-elect=false",
                "--kube-api-qps=" + QPS,
                "--kube-api-burst=" + QPS,
                "--root-ca-file=" + pki.caCertificate(),
                "--service-account-private-key-file=" + pki.tokenSigningKey(),
                "--flex-volume-plugin-dir=" + dir.secrets().resolve("volume-plugins"),
                "--pvclaimbinder-sync-period=2s",
                // A laptop that sleeps, or a starved test machine, should not lose its nodes.
                "--node-monitor-grace-period=10m");
        Daemon daemon = new Daemon(dir, "controller-manager").define(command, Map.of(), dir.root(), null);
        startup.start(daemon);
        return daemon;
    }
}
