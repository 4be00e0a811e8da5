package dev.berth.sandbox.chaos;

import dev.berth.sandbox.cluster.BerthParts;
import dev.berth.sandbox.cluster.Startup;
import dev.berth.sandbox.hardware.Simctl;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.process.Daemon;
import dev.berth.sandbox.process.Polling;
import java.nio.file.Files;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** What befalls the agents, the API server and the GPUs. */
final class NodeFaults {
    private static final List<String> DRIVER_FAULTS = List.of(
            "error all 999",
            "error nvmlDeviceGetMemoryInfo 999",
            "error nvmlDeviceGetComputeRunningProcesses 999",
            "error nvmlDeviceResetGpuLockedClocks 999",
            "error nvmlDeviceSetPowerManagementLimit 999",
            "hang all",
            "xid 13",
            "lost",
            "leak",
            "no-driver",
            "reload");
    private static final Duration WAIT_FOR_FREEZE = Duration.ofSeconds(6);
    private static final List<String> OF_A_WHOLE_NODE = List.of("no-driver", "reload");

    private final RetryingClient api;
    private final EvidenceFolder papers;
    private final FaultLog diary;
    private final HistoryRecorder recorder;
    private int unmanageds;

    NodeFaults(RetryingClient api, EvidenceFolder papers, FaultLog diary, HistoryRecorder recorder) {
        this.api = api;
        this.papers = papers;
        this.diary = diary;
        this.recorder = recorder;
    }

    List<FaultSequence> lanes() {
        return List.of(
                new FaultSequence(Duration.ofSeconds(8), List.of(this::killAgent, this::killAgentInsideAFreeze)),
                new FaultSequence(Duration.ofSeconds(30), List.of(this::restartApiServer)),
                new FaultSequence(Duration.ofSeconds(4), List.of(this::runUnmanaged)),
                new FaultSequence(Duration.ofSeconds(3), List.of(this::upsetDriver)));
    }

    /** Holds one of the driver's calls up until a pod is being frozen or thawed somewhere, and kills that node's agent. */
    private void killAgentInsideAFreeze(Random random) throws InterruptedException {
        String call =
                "cuCheckpointProcess" + FaultSequence.oneOf(List.of("Lock", "Checkpoint", "Restore", "Unlock"), random);
        Simctl simctl = new Simctl(Install.current());
        api.dir().nodes().forEach(node -> simctl.fault(node, List.of("hang", call)));
        diary.note("every driver holds up " + call);
        List<String> busy = new ArrayList<>();
        Polling.within(
                WAIT_FOR_FREEZE,
                () -> busy.addAll(api.gpuNodes().stream()
                        .filter(node -> node.getStatus().grants().stream()
                                .anyMatch(answer -> answer.paused() && !answer.frozen()))
                        .map(node -> node.getMetadata().getName())
                        .toList()));
        for (String node : busy) {
            diary.note("the agent of " + node + " is inside a freeze or a thaw");
            killAgent(node, random);
        }
        api.dir().nodes().forEach(node -> simctl.fault(node, List.of("clear")));
    }

    private void killAgent(Random random) throws InterruptedException {
        killAgent(anyNode(random).name(), random);
    }

    /** One at a time, or on a slow machine none would ever be at work. */
    private void killAgent(String node, Random random) throws InterruptedException {
        Daemon agent = BerthParts.agent(api.dir(), api.dir().shape(), node);
        recorder.outageBegins(node);
        bounce("kill agent", agent, random);
        ZonedDateTime started = ZonedDateTime.now(ZoneOffset.UTC);
        new Startup()
                .waitFor(
                        agent.name() + " to renew its Lease",
                        agent,
                        () -> api.leaseSpec(node)
                                .filter(lease -> lease.getRenewTime().isAfter(started))
                                .isPresent());
        recorder.outageEnds(node);
    }

    private void restartApiServer(Random random) throws InterruptedException {
        recorder.outageBegins(Outage.API_SERVER);
        bounce("restart API server", api.server(), random);
        api.gpuNodes();
        recorder.outageEnds(Outage.API_SERVER);
        diary.note("the API server answers");
    }

    private void bounce(String fault, Daemon daemon, Random random) throws InterruptedException {
        if (!daemon.isRunning()) {
            throw daemon.blame(daemon.name() + " ended by itself");
        }
        diary.fault(fault, daemon.name());
        daemon.kill();
        FaultSequence.linger(random);
        daemon.start();
        diary.note(daemon.name() + " starts");
    }

    /** It has a handler, so that only Berth's own rule keeps the checkpoint signal from it. */
    private void runUnmanaged(Random random) {
        String name = "stranger-" + ++unmanageds;
        NodeDir node = anyNode(random);
        int gpu = anyGpu(random);
        String vram = "--vram=" + random.nextInt(1, 7) + "Gi";
        diary.fault("unmanaged process", "%s on GPU %s of %s, %s".formatted(name, gpu, node.name(), vram));
        Map<String, String> variables = new HashMap<>(node.driverVariables(NodeDir.LOGIN_CGROUP));
        variables.put("NVIDIA_VISIBLE_DEVICES", String.valueOf(gpu));
        List<String> command = List.of(
                Install.current().simBin().resolve("berth-sim").toString(),
                vram,
                "--steps=" + random.nextInt(10, 60),
                "--state=" + papers.state(name),
                "--record=" + papers.record(name));
        Daemon unmanaged =
                new Daemon(api.dir(), name).define(command, variables, api.dir().root(), null);
        unmanaged.start();
        // It may well find no memory, which its record says.
        new Startup().waitFor(name + " to end", unmanaged, () -> !unmanaged.isRunning());
        if (!Files.exists(papers.record(name))) {
            throw unmanaged.blame(name + " did not start");
        }
    }

    private void upsetDriver(Random random) throws InterruptedException {
        NodeDir node = anyNode(random);
        String chosen = FaultSequence.oneOf(DRIVER_FAULTS, random);
        String fault = OF_A_WHOLE_NODE.contains(chosen) ? chosen : "--gpu " + anyGpu(random) + " " + chosen;
        Simctl simctl = new Simctl(Install.current());
        diary.fault("NVML error", node.name() + " " + fault);
        simctl.fault(node, List.of(fault.split(" ")));
        FaultSequence.linger(random);
        simctl.fault(node, List.of("clear"));
        diary.note("the driver of " + node.name() + " is well");
    }

    private NodeDir anyNode(Random random) {
        return FaultSequence.oneOf(api.dir().nodes(), random);
    }

    private static int anyGpu(Random random) {
        return random.nextInt(TaskMix.GPUS_PER_NODE);
    }
}
