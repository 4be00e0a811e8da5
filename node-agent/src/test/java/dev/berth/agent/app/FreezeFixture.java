package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.freeze.FreezeHost;
import dev.berth.agent.freeze.local.FreezeCheck;
import dev.berth.agent.freeze.local.FreezeProgram;
import dev.berth.agent.freeze.local.LocalFreezeHost;
import dev.berth.agent.gpu.nvml.NvmlDriver;
import dev.berth.agent.gpu.nvml.NvmlTimeouts;
import dev.berth.agent.gpu.nvml.SimulatedNode;
import dev.berth.agent.host.PodCgroups;
import dev.berth.agent.host.ProcFiles;
import dev.berth.api.Conditions;
import dev.berth.api.FreezeReport;
import dev.berth.api.FreezeReport.State;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.Grant;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** An agent that freezes real processes on the simulated driver, through the program that is shipped. */
abstract class FreezeFixture {
    @TempDir
    Path root;

    /** Each attempt that the agent has started. */
    final List<FreezeHost.Action> attempts = new ArrayList<>();

    SimulatedNode node;
    NvmlDriver driver;
    FreezeCheck tools;
    AgentRig rig;
    String gpu;
    Grant victim;

    @BeforeEach
    void start() throws Exception {
        node = new SimulatedNode(root);
        node.plugIn();
        gpu = node.uuid(0);
        driver = new NvmlDriver(
                SimulatedNode.LIBRARIES.resolve("libnvidia-ml.so.1").toString(),
                NvmlTimeouts.waitingFor(Duration.ofSeconds(10)));
        tools = FreezeCheck.in(
                node.layCapPrograms(root.resolve("cap")),
                Optional.of(SimulatedNode.LIBRARIES.resolve("libcuda.so.1")),
                driver);
        rig = new AgentRig(root, Optional.of(driver));
        rig.freezing = () -> Optional.of(notingAttempts(new LocalFreezeHost(
                root.resolve("state"),
                "boot-1",
                root.resolve("proc"),
                new PodCgroups(root.resolve("sys")),
                () -> tools,
                () -> {})));
        rig.restart();
        victim = AgentRig.grant("victim", 10_000, gpu);
        setNodeMemory(64_000);
        write(podCgroup().resolve("memory.max"), "max");
    }

    @AfterEach
    void stop() {
        ProcessHandle.current()
                .children()
                .filter(FreezeFixture::isFreezeProgram)
                .forEach(ProcessHandle::destroyForcibly);
        node.close();
        driver.close();
    }

    private FreezeHost notingAttempts(FreezeHost host) {
        return (FreezeHost) Proxy.newProxyInstance(
                FreezeHost.class.getClassLoader(), new Class<?>[] {FreezeHost.class}, (_, method, arguments) -> {
                    if (method.getName().equals("start")) {
                        attempts.add((FreezeHost.Action) arguments[0]);
                    }
                    try {
                        return method.invoke(host, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
    }

    /** The simulated driver renames a process that hangs in one of its calls. */
    static boolean isHanging(ProcessHandle child) {
        return new ProcFiles(Path.of("/proc"))
                .stat(child.pid())
                .filter(stat -> stat.name().equals("hanging"))
                .isPresent();
    }

    static boolean isFreezeProgram(ProcessHandle child) {
        return child.info()
                .command()
                .filter(path -> path.endsWith(FreezeProgram.NAME))
                .isPresent();
    }

    Process frozenJob() throws Exception {
        admitVictim();
        Process job = run("--vram 9000Mi");
        freeze("first");
        await(State.Frozen);
        return job;
    }

    void admitVictim() throws InterruptedException {
        await(() -> Conditions.holds(rig.cluster.status().conditions(), GpuNodeStatus.FREEZE_PROVEN)
                && rig.gpu(gpu).available());
        rig.admit(victim);
    }

    Process run(String arguments) throws IOException {
        Process job = node.launch(arguments, Map.of());
        assertThat(job.inputReader().readLine()).isEqualTo("step 1");
        rig.adopt(victim, job.pid());
        return job;
    }

    void freeze(String id) {
        rig.cluster.patchSpec(
                "{freezes: [{id: %s, grantId: victim, cause: Preempted, detail: Preempted.}]}".formatted(id));
    }

    void thaw() {
        rig.cluster.patchSpec("{freezes: []}");
    }

    FreezeReport report() {
        return rig.answer("victim").freeze();
    }

    void await(State state) throws InterruptedException {
        await(() -> rig.answer("victim").freezeIs(state));
    }

    void await(BooleanSupplier condition) throws InterruptedException {
        long end = System.nanoTime() + Duration.ofSeconds(20).toNanos();
        do {
            assertThat(System.nanoTime()).as("%s", rig.cluster.status()).isLessThan(end);
            Thread.sleep(10);
            rig.passAfter(Duration.ofMillis(250));
        } while (!condition.getAsBoolean());
    }

    void awaitRunning(List<Process> jobs) throws Exception {
        await(() -> report() == null);
        for (Process job : jobs) {
            assertGoesOn(job);
        }
    }

    /** Passes over the steps that the job has printed so far, and waits for several more. */
    static void assertGoesOn(Process job) throws Exception {
        BufferedReader steps = job.inputReader();
        while (steps.ready()) {
            steps.readLine();
        }
        assertThat(CompletableFuture.supplyAsync(() -> steps.lines().limit(3).count()))
                .succeedsWithin(Duration.ofSeconds(10))
                .isEqualTo(3L);
    }

    Path podCgroup() {
        return root.resolve("sys/fs/cgroup/kubepods/pod" + victim.pod().uid());
    }

    void setNodeMemory(long availableMiB) {
        write(root.resolve("proc/meminfo"), "MemTotal:  67108864 kB\nMemAvailable:  " + availableMiB * 1024 + " kB");
    }

    static void write(Path file, String text) {
        try {
            Files.createDirectories(file.getParent());
            Files.writeString(file, text + "\n");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
