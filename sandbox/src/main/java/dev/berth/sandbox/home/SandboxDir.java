package dev.berth.sandbox.home;

import dev.berth.sandbox.SandboxException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.regex.Pattern;

/** The folder that holds all of one sandbox's state. */
public record SandboxDir(Path root) {
    private static final String MARKER = "berth-sandbox.lock";
    private static final List<String> CONTENTS =
            List.of("shape.json", "kubeconfig", "private", "run", "logs", "nodes", "volumes");
    private static final Pattern OBJECT_NAME = Pattern.compile("[a-z0-9][a-z0-9.-]*");

    public SandboxDir {
        root = root.toAbsolutePath().normalize();
    }

    public boolean isSandbox() {
        return Files.isRegularFile(root.resolve(MARKER));
    }

    /** Marks the folder as a sandbox's, and keeps other {@code up} commands out until the result is closed. */
    public FileChannel claim() throws IOException {
        if (Files.exists(root)
                && !isSandbox()
                && !(Files.isDirectory(root) && Disk.list(root).isEmpty())) {
            throw new SandboxException(root + " is neither a sandbox nor an empty folder; give another --dir");
        }
        FileChannel lock = FileChannel.open(
                Disk.folder(root).resolve(MARKER), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        if (lock.tryLock() == null) {
            lock.close();
            throw new SandboxException("a sandbox is already starting in " + root);
        }
        return lock;
    }

    /** Removes what an earlier sandbox left, but nothing that the user has put beside it. */
    public void reset(SandboxSpec shape) {
        CONTENTS.forEach(name -> Disk.delete(root.resolve(name)));
        Disk.privateFolder(secrets());
        Disk.write(root.resolve("shape.json"), JsonFiles.format(shape));
    }

    public SandboxSpec shape() {
        Path file = root.resolve("shape.json");
        if (!isSandbox() || !Files.exists(file)) {
            throw new SandboxException("there is no sandbox in " + root + "; start one with 'berth-sandbox up'");
        }
        return JsonFiles.parse(Disk.read(file), SandboxSpec.class);
    }

    public Path kubeconfig() {
        return root.resolve("kubeconfig");
    }

    /** Keys, tokens, and etcd's data and sockets. */
    public Path secrets() {
        return root.resolve("private");
    }

    public Path etcd() {
        return secrets().resolve("etcd");
    }

    public Path daemons() {
        return root.resolve("run/daemons");
    }

    /** A record of each running container's process. */
    public Path containers() {
        return root.resolve("run/containers");
    }

    /** A record of each process that {@code exec} has started. */
    public Path unmanagedProcesses() {
        return root.resolve("run/strangers");
    }

    public Path logs() {
        return root.resolve("logs");
    }

    public Path podLog(String namespace, String pod) {
        if (!OBJECT_NAME.matcher(namespace).matches()
                || !OBJECT_NAME.matcher(pod).matches()) {
            throw new SandboxException("'%s' in '%s' is not a pod's name and namespace".formatted(pod, namespace));
        }
        return logs().resolve("pods").resolve(namespace).resolve(pod);
    }

    public Path volumes() {
        return root.resolve("volumes");
    }

    public NodeDir node(String name) {
        return new NodeDir(name, root.resolve("nodes").resolve(name));
    }

    public List<NodeDir> nodes() {
        return shape().nodeNames().stream().map(this::node).toList();
    }
}
