package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.dra.KubeletPlugin;
import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.freeze.FreezeHost;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.agent.gpu.XidEvent;
import dev.berth.agent.host.ProcFiles;
import dev.berth.agent.host.SharedFolders;
import dev.berth.api.Conditions;
import dev.berth.api.GpuShare;
import dev.berth.api.GpuStatus;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import io.fabric8.kubernetes.api.model.Condition;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** An agent's passes, made by hand, over a fake cluster, a fake driver and a folder that stands for the host. */
final class AgentRig {
    static final String A = "GPU-a";
    static final String B = "GPU-b";

    final FakeCluster cluster = new FakeCluster();
    final FakeDriver driver = new FakeDriver();
    final List<AgentEvent> events = new ArrayList<>();
    final List<String> messages = new ArrayList<>();

    /** Added to the wall clock, which is the real one because the files' times are real. */
    Duration clockOffset = Duration.ZERO;

    /** Gives each run of the agent its means to freeze. */
    Supplier<Optional<FreezeHost>> freezing = Optional::empty;

    KubeletPlugin plugin = KubeletPlugin.NONE;

    private GpuDriver gpus;
    private int reads;
    private final Path root;
    private Duration uptime = Duration.ZERO;
    private String bootId = "boot-1";
    private NodeSync sync;

    AgentRig(Path root) {
        this(root, Optional.empty());
    }

    /** With another driver in place of the fake. */
    AgentRig(Path root, Optional<GpuDriver> real) {
        this.root = root;
        this.gpus = real.orElse(driver);
        restart();
    }

    static Grant grant(String id, long vramMiB, String... gpus) {
        String uid = UUID.nameUUIDFromBytes(id.getBytes(StandardCharsets.UTF_8)).toString();
        List<GpuShare> shares = (gpus.length == 0 ? Stream.of(A) : Stream.of(gpus))
                .map(gpu -> new GpuShare(gpu, vramMiB))
                .toList();
        return new Grant(id, new PodRef("team", id, uid, null), shares, false, 0, false);
    }

    static Grant exclusive(Grant grant) {
        return new Grant(grant.id(), grant.pod(), grant.gpus(), true, 0, grant.restored());
    }

    static Grant owned(Grant grant, String ownerUid) {
        PodRef pod = grant.pod();
        return new Grant(
                grant.id(),
                new PodRef(pod.namespace(), pod.name(), pod.uid(), ownerUid),
                grant.gpus(),
                grant.exclusive(),
                0,
                false);
    }

    static Grant restored(Grant grant) {
        return new Grant(grant.id(), grant.pod(), grant.gpus(), grant.exclusive(), 0, true);
    }

    void restart() {
        cluster.restartWatch();
        ProcFiles proc = new ProcFiles(root.resolve("proc"));
        AgentEvent.Sink sink = new AgentEvent.Sink() {
            @Override
            public void publish(PodRef pod, AgentEvent reason, String message) {
                publishOnNode(reason, message);
            }

            @Override
            public void publishOnNode(AgentEvent reason, String message) {
                events.add(reason);
                messages.add(message);
            }
        };
        sync = new NodeSync(
                new NodeSync.Host(
                        bootId,
                        countingReads(gpus),
                        proc,
                        new SharedFolders(root, Optional.empty()),
                        new FaultFile(root.resolve("state"), bootId),
                        freezing.get()),
                cluster,
                Optional.empty(),
                plugin,
                sink,
                () -> Instant.now().plus(clockOffset),
                () -> UUID.randomUUID().toString());
    }

    private GpuDriver countingReads(GpuDriver real) {
        return new GpuDriver() {
            @Override
            public DriverReading read() throws DriverException {
                reads++;
                return real.read();
            }

            @Override
            public List<QuickSample> quickSample() {
                return real.quickSample();
            }

            @Override
            public List<XidEvent> takeXids() {
                return real.takeXids();
            }

            @Override
            public void keepClosed(Set<String> uuids) {
                real.keepClosed(uuids);
            }
        };
    }

    void restartWith(GpuDriver next) {
        gpus = next;
        restart();
    }

    void recoverWithoutCluster() {
        sync.recover(uptime);
    }

    String metrics() {
        return sync.metrics();
    }

    void reboot() {
        bootId += "+";
        restart();
    }

    /** A pass one second after the last. Returns the wait that the agent asks for. */
    Duration pass() {
        return passAfter(Duration.ofSeconds(1));
    }

    void passes(int seconds) {
        IntStream.range(0, seconds).forEach(_ -> pass());
    }

    Duration passAfter(Duration elapsed) {
        uptime = uptime.plus(elapsed);
        return sync.poll(cluster.view().orElseThrow(), true, uptime);
    }

    /** Polls with no change in the cluster. The result is empty if the agent took a full snapshot. */
    Optional<Duration> quickSampleAfter(Duration elapsed) {
        uptime = uptime.plus(elapsed);
        int before = reads;
        return Optional.of(sync.poll(cluster.view().orElseThrow(), false, uptime))
                .filter(_ -> reads == before);
    }

    /** Proposes the grant, has it answered, and binds its pod. */
    Grant admit(Grant grant) {
        cluster.propose(grant);
        pass();
        assertThat(accepted()).contains(grant.id());
        cluster.bind(grant);
        return grant;
    }

    List<String> accepted() {
        return cluster.status().grants().stream()
                .filter(GrantAnswer::accepted)
                .map(GrantAnswer::id)
                .toList();
    }

    GrantAnswer answer(String id) {
        return cluster.status().grants().stream()
                .filter(answer -> answer.id().equals(id))
                .findFirst()
                .orElseThrow();
    }

    GpuStatus gpu(String uuid) {
        return cluster.status().gpus().stream()
                .filter(gpu -> gpu.uuid().equals(uuid))
                .findFirst()
                .orElseThrow();
    }

    Condition condition(String type) {
        return Conditions.find(cluster.status().conditions(), type).orElseThrow();
    }

    /** A made-up process of the pod, on each of its GPUs. It catches no signal, so it is never sent one. */
    void run(Grant grant, long pid, long usedMiB) {
        writeStat(pid, 1000);
        placeIn(grant, pid);
        grant.gpus().forEach(share -> driver.hold(share.uuid(), pid, usedMiB));
    }

    void runUnmanaged(long pid, long usedMiB) {
        writeStat(pid, 2000);
        writeProc(pid, "cgroup", "0::/user.slice/session-1.scope\n");
        driver.hold(A, pid, usedMiB);
    }

    void placeIn(Grant grant, long pid) {
        writeProc(pid, "cgroup", "0::/kubepods/pod%s/%s\n".formatted(grant.pod().uid(), "c".repeat(64)));
    }

    /** Shows a real process in the pod. */
    void adopt(Grant grant, long pid) throws IOException {
        placeIn(grant, pid);
        for (String name : List.of("stat", "status", "task")) {
            Files.createSymbolicLink(procFile(pid, name), Path.of("/proc", Long.toString(pid), name));
        }
    }

    void writeStat(long pid, long startTicks) {
        writeProc(pid, "stat", "%s (python) S %s1 0 %s 0 0\n".formatted(pid, "0 ".repeat(16), startTicks));
    }

    Path procFile(long pid, String name) {
        return root.resolve("proc", Long.toString(pid), name);
    }

    Path checkpointFile(Grant grant) throws IOException {
        return Files.createDirectories(
                        root.resolve("pods", grant.pod().uid(), "volumes/kubernetes.io~empty-dir/berth-dir"))
                .resolve("checkpoint");
    }

    /** Replaces a file in the pod's {@code BERTH_DIR}, so that it changes also within one tick of the clock. */
    void touch(Grant grant, String name) throws IOException {
        Path file = checkpointFile(grant).resolveSibling(name);
        Files.move(Files.createFile(file.resolveSibling(".draft")), file, StandardCopyOption.REPLACE_EXISTING);
    }

    void writeProc(long pid, String name, String text) {
        try {
            Path file = procFile(pid, name);
            Files.createDirectories(file.getParent());
            Files.deleteIfExists(file);
            Files.writeString(file, text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
