package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.sandbox.hardware.SimulatedGpu;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.process.ProcStat;
import dev.berth.sandbox.process.ProcessTree;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** The stand-ins on a real control plane, with no Berth, in a folder whose path needs quoting. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SandboxIT {
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static Sandbox sandbox;

    @BeforeAll
    static void up() {
        sandbox = Sandbox.upIn(
                Path.of("target/sandboxes/it's one, spaced"), "--no-berth", "--nodes=2", "--gpus=2", "--model=t4,a100");
    }

    @AfterAll
    static void down() {
        sandbox.close();
    }

    @Test
    void aClaimCarriesACheckpointToAnotherNode() {
        sandbox.apply("""
                apiVersion: v1
                kind: PersistentVolumeClaim
                metadata: {name: render}
                spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
                """).orThrow();
        String spec = """
                nodeSelector: {kubernetes.io/hostname: %s}
                containers:
                  - {name: main, image: x, command: [sh, -c, '%s'], volumeMounts: [{name: v, mountPath: /ckpt}]}
                volumes: [{name: v, persistentVolumeClaim: {claimName: render}}]
                """;
        create("writer", "Never", spec.formatted("node-0", "echo 7 >/ckpt/step"));
        awaitPhase("writer", "Succeeded");
        create("reader", "Never", spec.formatted("node-1", "berth-sim --steps 8 --state /ckpt/step"));
        awaitPhase("reader", "Succeeded");
        sandbox.kubectl("delete", "pod", "reader").orThrow();

        assertThat(sandbox.run("logs", "reader").orThrow()).isEqualTo("step 8\n");
    }

    @Test
    void containersStartInOrderAndRestartWithACleanEnvironment() {
        create("retry", "OnFailure", """
                initContainers: [{name: init, image: x, command: [echo, init]}]
                containers:
                  - name: main
                    image: x
                    command: [sh, -c, 'echo "$(WHO) ${KUBECONFIG-clean}"; test -e $DIR/ran || { touch $DIR/ran; exit 3; }']
                    env:
                      - {name: WHO, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
                      - {name: DIR, value: /scratch}
                    volumeMounts: [{name: v, mountPath: /scratch}]
                volumes: [{name: v, emptyDir: {}}]
                """);
        ContainerStatus main = awaitPhase("retry", "Succeeded")
                .getStatus()
                .getContainerStatuses()
                .getFirst();

        assertThat(sandbox.logs("default", "retry")).isEqualTo("init\nretry clean\nretry clean\n");
        assertThat(main.getRestartCount()).isOne();
        assertThat(main.getLastState().getTerminated().getExitCode()).isEqualTo(3);
    }

    @Test
    void aPreStopHookRunsInItsContainerBeforeTheTermAlsoIfItFails() {
        create("hooked", "Never", """
                containers:
                  - name: main
                    image: x
                    command: [sh, -c, 'trap "cat /scratch/note; exit" TERM; echo ready; sleep 600 & wait']
                    env: [{name: WORD, value: goodbye}]
                    volumeMounts: [{name: v, mountPath: /scratch}]
                    lifecycle:
                      preStop: {exec: {command: [sh, -c, 'sleep 1; echo $WORD >/scratch/note; exit 1']}}
                volumes: [{name: v, emptyDir: {}}]
                """);
        awaitPhase("hooked", "Running");
        await().atMost(PATIENCE).until(() -> sandbox.logs("default", "hooked").equals("ready\n"));
        sandbox.kubectl("delete", "pod", "hooked", "--grace-period=30").orThrow();

        assertThat(sandbox.logs("default", "hooked")).isEqualTo("ready\ngoodbye\n");
    }

    @Test
    void aChildOnAGpuIsTracedToItsPodAndEndsWithAShortenedGrace() {
        sandbox.apply("""
                apiVersion: v1
                kind: Pod
                metadata:
                  name: stubborn
                  annotations: {nvidia.cdi.k8s.io/container.main: "nvidia.com/gpu=%s"}
                spec:
                  nodeName: node-1
                  terminationGracePeriodSeconds: 3600
                  containers:
                    - name: main
                      image: x
                      command: [sh, -c, 'trap "echo term" TERM; berth-sim --vram 40Gi & wait; wait']
                      env: [{name: NVIDIA_VISIBLE_DEVICES, value: void}]
                """.formatted(gpu(3).uuid())).orThrow();
        String uid = awaitPhase("stubborn", "Running").getMetadata().getUid();
        await().atMost(PATIENCE).until(() -> gpu(3).usedMiB() == 40 * 1024);
        Path entry = sandbox.dir()
                .node("node-1")
                .proc()
                .resolve(String.valueOf(gpu(3).processes().getFirst().pid()));
        assertThat(entry.resolve("cgroup")).content().startsWith("0::/kubepods/besteffort/pod" + uid + "/");
        assertThat(entry.resolve("comm")).hasContent("berth-sim");

        sandbox.kubectl("delete", "pod", "stubborn", "--wait=false").orThrow();
        await().atMost(PATIENCE).until(() -> sandbox.logs("default", "stubborn").contains("term"));
        assertThat(gpu(3).usedMiB()).isPositive();
        sandbox.kubectl("delete", "pod", "stubborn", "--grace-period=1", "--timeout=60s")
                .orThrow();

        assertThat(gpu(3).usedMiB()).isZero();
        await().atMost(PATIENCE).until(() -> !Files.exists(entry));
    }

    @Test
    void anAllocationPastAnUnmanagedProcesssFailsAndIsCounted() {
        Process unmanaged = sandbox.exec("node-0", 1, "berth-sim", "--vram", "10Gi");
        await().atMost(PATIENCE).until(() -> !gpu(1).processes().isEmpty());
        create("greedy", "Never", gpuJob("node-0", "runtime.nvidia.com/gpu=" + gpu(1).uuid()));
        awaitPhase("greedy", "Failed");

        assertThat(sandbox.logs("default", "greedy")).contains("out of memory");
        SimulatedGpu gpu = JsonFiles.parse(sandbox.run("smi", "-o", "json").orThrow(), SimulatedGpu[].class)[1];
        assertThat(gpu.failedAllocations()).isOne();
        assertThat(gpu.processes()).containsExactly(new SimulatedGpu.Holder(unmanaged.pid(), 10240));
    }

    @Test
    void aForcedDeletionKillsThePodAfterAnOutageOfTheApiServer() {
        create("forced", "Always", gpuJob("node-0", gpu(0).uuid()));
        await().atMost(PATIENCE).until(() -> gpu(0).usedMiB() > 0);
        sandbox.run("kill", "apiserver").orThrow();
        sandbox.run("start", "apiserver").orThrow();
        await().atMost(PATIENCE)
                .until(() ->
                        sandbox.kubectl("delete", "pod", "forced", "--force").succeeded());

        await().atMost(PATIENCE).until(() -> gpu(0).usedMiB() == 0);
    }

    @Test
    void mistakesGetAClearError() {
        assertThat(sandbox.run("up").output()).contains("already up");
        assertThat(sandbox.run("up", "--model", "t5").output()).contains("unknown model 't5'", "a100");
        assertThat(sandbox.run("logs", "nobody").output()).contains("no pod 'nobody'");
        assertThat(sandbox.run("exec", "--node", "node-9", "true").output()).contains("no node 'node-9'");
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void downLeavesNoProcessAndKeepsTheLogs() {
        create(
                "last",
                "Always",
                "nodeName: node-1\n"
                        + "containers: [{name: main, image: x, command: [sh, -c, '(sleep 600 & echo $!); sleep 600']}]");
        await().atMost(PATIENCE).until(() -> sandbox.logs("default", "last").endsWith("\n"));
        long orphan = Long.parseLong(sandbox.logs("default", "last").strip());
        List<Long> pids = Stream.concat(
                        Disk.list(sandbox.dir().daemons()).stream().map(daemon -> daemon.resolve("process.json")),
                        Disk.list(sandbox.dir().containers()).stream())
                .flatMap(record -> ProcessTree.load(record).members(ProcStat.all()).stream())
                .map(ProcStat::pid)
                .toList();
        assertThat(pids).contains(orphan).hasSizeGreaterThan(5);

        sandbox.run("down").orThrow();

        assertThat(pids).allMatch(pid -> ProcStat.of(pid).isEmpty());
        assertThat(sandbox.run("logs", "last").orThrow()).isEqualTo(orphan + "\n");
    }

    private static String gpuJob(String node, String devices) {
        return """
                nodeName: %s
                containers:
                  - name: main
                    image: x
                    command: [berth-sim, --vram, 6Gi, --ignore-term]
                    env: [{name: NVIDIA_VISIBLE_DEVICES, value: "%s"}]
                """.formatted(node, devices);
    }

    private static void create(String name, String restartPolicy, String spec) {
        sandbox.client()
                .resource("""
                apiVersion: v1
                kind: Pod
                metadata: {name: %s}
                spec:
                  restartPolicy: %s
                """.formatted(name, restartPolicy) + spec.indent(2))
                .create();
    }

    private static Pod awaitPhase(String pod, String phase) {
        return await().atMost(PATIENCE)
                .until(
                        () -> sandbox.client().pods().withName(pod).get(),
                        now -> phase.equals(now.getStatus().getPhase()));
    }

    private static SimulatedGpu gpu(int position) {
        return sandbox.smi().get(position);
    }
}
