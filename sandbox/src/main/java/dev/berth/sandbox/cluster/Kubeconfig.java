package dev.berth.sandbox.cluster;

import dev.berth.kube.Clients;
import dev.berth.sandbox.home.Disk;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/** Writes kubeconfigs for one API server, and makes clients from them. */
public record Kubeconfig(int port, String caBundle) {
    public static Kubeconfig of(Path file) {
        Config config = read(file);
        return new Kubeconfig(URI.create(config.getMasterUrl()).getPort(), config.getCaCertData());
    }

    public Path write(Path file, String user, String token) throws IOException {
        Files.deleteIfExists(file);
        Files.createFile(file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        return Files.writeString(file, """
                apiVersion: v1
                kind: Config
                current-context: berth-sandbox
                clusters:
                  - name: berth-sandbox
                    cluster:
                      server: https://127.0.0.1:%1$s
                      certificate-authority-data: %2$s
                contexts:
                  - name: berth-sandbox
                    context: {cluster: berth-sandbox, user: %3$s, namespace: default}
                users:
                  - name: %3$s
                    user:
                      token: "%4$s"
                """.formatted(port, caBundle, user, token));
    }

    /** The file's settings alone. Requests fail at once rather than back off, since every caller has its own loop. */
    public static Config read(Path file) {
        Config config = Config.fromKubeconfig(Disk.read(file));
        config.setHttpProxy(null);
        config.setHttpsProxy(null);
        config.setRequestRetryBackoffLimit(0);
        config.setWatchReconnectInterval(200);
        return config;
    }

    public static KubernetesClient connect(Path file) {
        return Clients.connect(read(file));
    }
}
