package dev.berth.sandbox.kubelet;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.Launch;
import dev.berth.sandbox.process.ProcStat;
import dev.berth.sandbox.process.ProcessTree;
import dev.berth.sandbox.process.StartGate;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** Runs one pod's containers as local processes, and shows them in the node's {@code /proc} and cgroups. */
final class LocalRuntime implements ContainerRuntime {
    private static final int TERMINATED = 143;
    private static final int LAST_WORDS_BYTES = 2048;

    private final Install install;
    private final SandboxDir dir;
    private final NodeDir node;
    private final ApiObjects objects;
    private final Runnable wake;
    private final Path podDir;
    private final Path log;
    private final PodCgroupFolders cgroups;
    private final Volumes volumes;
    private final PodClaims claims;

    LocalRuntime(
            Install install,
            SandboxDir dir,
            NodeDir node,
            ApiObjects objects,
            DraPlugins plugins,
            Pod pod,
            Runnable wake) {
        this.claims = new PodClaims(plugins, node, objects);
        this.install = install;
        this.dir = dir;
        this.node = node;
        this.objects = objects;
        this.wake = wake;
        this.podDir = node.pod(pod.getMetadata().getUid());
        this.log =
                dir.podLog(pod.getMetadata().getNamespace(), pod.getMetadata().getName());
        this.cgroups = new PodCgroupFolders(node, pod);
        this.volumes = new Volumes(dir, podDir, objects);
    }

    @Override
    public Instance start(Pod pod, Container container) {
        String id = (UUID.randomUUID().toString() + UUID.randomUUID()).replace("-", "");
        try {
            Disk.folder(requireNonNull(log.getParent()));
            Files.write(log, new byte[0], StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            volumes.layEmptyDirs(pod);
            if (!container.getCommand().isEmpty()) {
                cgroups.create();
            }
            CdiEdits devices = claims.editsFor(pod, container);
            if (container.getCommand().isEmpty()) {
                boolean runsOnce =
                        pod.getSpec().getInitContainers().contains(container) && !PodLifecycle.isSidecar(container);
                return new Placeholder(id, runsOnce);
            }
            MountPaths mounts = volumes.mount(pod, container, devices.mounts());
            Launch launch = launch(pod, container, mounts, devices, id);
            long logStart = Files.size(log);
            return StartGate.pass(() -> new Running(id, container, launch, mounts, launch.detach(log), logStart));
        } catch (IOException | UncheckedIOException | IllegalArgumentException e) {
            throw new SandboxException(e.toString(), e);
        }
    }

    private Launch launch(Pod pod, Container container, MountPaths mounts, CdiEdits devices, String id) {
        Path home = Disk.folder(podDir.resolve("containers").resolve(container.getName()));
        Map<String, String> declared = Variables.of(pod, container, objects);
        List<String> command = Stream.concat(container.getCommand().stream(), container.getArgs().stream())
                .map(word -> mounts.rewrite(Variables.expand(word, declared)))
                .toList();

        Map<String, String> environment = new HashMap<>(Map.of(
                "HOME",
                home.toString(),
                "HOSTNAME",
                pod.getMetadata().getName(),
                "LD_LIBRARY_PATH",
                install.simLib().toString()));
        if (!"default".equals(pod.getSpec().getServiceAccountName())) {
            environment.put(
                    "KUBECONFIG",
                    objects.kubeconfigOf(pod, dir.kubeconfig(), home.resolve("kubeconfig"))
                            .toString());
        }
        declared.forEach((name, value) -> environment.put(name, mounts.rewrite(value)));
        devices.variables().forEach((name, value) -> environment.put(name, mounts.rewrite(value)));
        devices.preload(mounts)
                .ifPresent(library -> environment.merge("LD_PRELOAD", library, (own, added) -> own + ":" + added));
        environment.merge(
                "PATH",
                install.simBin() + ":" + install.home().resolve("bin") + ":/usr/bin:/bin",
                (own, always) -> own + ":" + always);
        environment.putAll(node.driverVariables(cgroups.pathOf(id)));
        // A runtime with NVIDIA's NRI plugin injects these devices whatever the variable says.
        String injected = pod.getMetadata().getAnnotations().get("nvidia.cdi.k8s.io/container." + container.getName());
        if (injected != null && !injected.isEmpty()) {
            environment.put("NVIDIA_VISIBLE_DEVICES", injected);
        }
        if (Files.exists(node.forcedDevices())) {
            environment.put(
                    "NVIDIA_VISIBLE_DEVICES", Disk.read(node.forcedDevices()).strip());
        }
        environment.put(
                "BERTH_SIM_DEVICES",
                devices.gpuIndexes().isEmpty() || Files.exists(node.forcedDevices())
                        ? environment.getOrDefault("NVIDIA_VISIBLE_DEVICES", "")
                        : String.join(",", devices.gpuIndexes()));
        // A working directory that is on no volume would be the image's, and there is no image.
        String asked = requireNonNullElse(container.getWorkingDir(), "");
        String local = mounts.rewrite(asked);
        return new Launch(command, environment, (local.equals(asked) ? home : Disk.folder(Path.of(local))).toString());
    }

    boolean killsSlowly() {
        return Files.exists(node.slowKill());
    }

    boolean hasProcesses() {
        return cgroups.hasContainers();
    }

    void refreshCounters() {
        cgroups.refreshCounters();
    }

    void refreshHostFiles(List<ProcStat> processes) {
        cgroups.refresh(processes);
    }

    void unprepareClaims() {
        claims.unprepare();
    }

    void remove() {
        cgroups.remove();
        Disk.delete(podDir);
    }

    private final class Running implements Instance {
        private final String id;
        private final Process process;
        private final ProcessTree tree;
        private final Path record;
        private final long logStart;
        private final Launch launch;
        private final MountPaths mounts;
        private final Map<Path, ProcessTree> commandsByRecord = new HashMap<>();

        Running(String id, Container container, Launch launch, MountPaths mounts, Process process, long logStart) {
            this.launch = launch;
            this.mounts = mounts;
            this.logStart = logStart;
            this.id = id;
            this.process = process;
            this.tree = ProcessTree.of(process.pid());
            this.record = dir.containers().resolve(id + ".json");
            tree.save(record);
            cgroups.add(id, container, tree);
            var _ = process.onExit().thenRun(wake);
        }

        @Override
        public String id() {
            return id;
        }

        @Override
        public OptionalInt exitCode() {
            if (process.isAlive()) {
                return OptionalInt.empty();
            }
            kill();
            return OptionalInt.of(process.exitValue());
        }

        @Override
        public String lastWords() {
            try (InputStream in = Files.newInputStream(log)) {
                in.skipNBytes(Math.max(logStart, Files.size(log) - LAST_WORDS_BYTES));
                return new String(in.readNBytes(LAST_WORDS_BYTES), StandardCharsets.UTF_8);
            } catch (IOException e) {
                return "Cannot read the log: " + e;
            }
        }

        /** As in Kubernetes, the command's variables are not expanded, and its output is not in the pod's log. */
        @Override
        public BooleanSupplier exec(List<String> command) {
            Launch inside = new Launch(
                    command.stream().map(mounts::rewrite).toList(), launch.environment(), launch.workingDir());
            try {
                return StartGate.pass(() -> {
                    Process started = inside.detach(podDir.resolve("hooks.log"));
                    Path commandRecord = dir.containers().resolve(id + "-" + started.pid() + ".json");
                    ProcessTree commandTree = ProcessTree.of(started.pid());
                    commandTree.save(commandRecord);
                    commandsByRecord.put(commandRecord, commandTree);
                    var _ = started.onExit().thenRun(wake);
                    return () -> !started.isAlive();
                });
            } catch (UncheckedIOException | SandboxException _) {
                // A command that cannot be started has failed.
                return () -> true;
            }
        }

        @Override
        public void terminate() {
            tree.terminate();
        }

        @Override
        public void kill() {
            tree.kill();
            commandsByRecord.forEach((commandRecord, commandTree) -> {
                commandTree.kill();
                Disk.delete(commandRecord);
            });
            commandsByRecord.clear();
            cgroups.drop(id);
            Disk.delete(record);
        }
    }

    /** A container with no command, whose image would say what to run. */
    private final class Placeholder implements Instance {
        private final String id;
        private OptionalInt exitCode = OptionalInt.empty();

        Placeholder(String id, boolean runsOnce) {
            this.id = id;
            if (runsOnce) {
                end(0);
            }
        }

        @Override
        public String id() {
            return id;
        }

        @Override
        public OptionalInt exitCode() {
            return exitCode;
        }

        /** There is no image that could hold the command, so it fails at once. */
        @Override
        public BooleanSupplier exec(List<String> command) {
            return () -> true;
        }

        @Override
        public void terminate() {
            end(TERMINATED);
        }

        @Override
        public void kill() {
            terminate();
        }

        private void end(int code) {
            exitCode = OptionalInt.of(code);
            wake.run();
        }
    }
}
