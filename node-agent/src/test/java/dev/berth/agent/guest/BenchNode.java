package dev.berth.agent.guest;

import dev.berth.agent.cpu.CpuController;
import dev.berth.agent.cpu.bpf.SchedExtLoader;
import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.FaultReading;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSetting;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.gpu.SensorReading;
import dev.berth.agent.gpu.SensorSample;
import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.gpu.SettingRefusedException;
import dev.berth.agent.host.HostSettings;
import dev.berth.agent.host.Journal;
import dev.berth.agent.host.PodCgroup;
import dev.berth.agent.host.ProcessId;
import dev.berth.agent.host.ProcessIdentity;
import dev.berth.agent.host.SharedFolders;
import dev.berth.agent.power.PowerController;
import dev.berth.agent.power.PowerInput;
import dev.berth.agent.telemetry.TelemetryReader;
import dev.berth.agent.telemetry.phase.CounterRate;
import dev.berth.api.Conditions;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.api.PolicyValues;
import dev.berth.api.PowerPolicySpec;
import dev.berth.api.PowerPolicySpec.CpuScheduler;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * The agent's own loops, from the sensors to the scheduler, on a node with one GPU. Only the GPU stands in: its
 * utilisation is the share of time that the job's steps took.
 */
final class BenchNode implements PowerDriver, AutoCloseable {
    private static final double STEP_NS = 5e6;
    private static final String BOOT = "guest";

    private final HostSettings host = new HostSettings(Guest.SYS, new Journal(Guest.SCRATCH.resolve("state"), BOOT));
    private final TelemetryReader reader = new TelemetryReader(
            this, host.cgroups(), new SharedFolders(Guest.SCRATCH, Optional.empty()), InstantSource.system());
    private final PowerController controller = new PowerController(
            this, host, CpuController.start(host, new SchedExtLoader(Guest.SYS)), InstantSource.system(), Guest::now);
    private final ScheduledExecutorService poller = Executors.newSingleThreadScheduledExecutor();
    private Future<?> polling = CompletableFuture.completedFuture(null);
    private final CounterRate steps = new CounterRate();
    private volatile Load job;

    /** With no GPU pod. Returns once that scheduler is in force. */
    void use(CpuScheduler scheduler) {
        job = null;
        assign(scheduler, List.of(), List.of());
        Guest.await(scheduler + " to be in force", () -> reason().equals(scheduler.name()));
    }

    void use(CpuScheduler scheduler, Guest.Pod pod, Load trainer) {
        job = trainer;
        ProcessIdentity who = new ProcessIdentity(
                new ProcessId(trainer.pid(), 0), "load", Optional.of(new PodCgroup(pod.uid(), Optional.empty())));
        assign(
                scheduler,
                List.of(new GpuProcess(
                        new ProcessInfo(trainer.pid(), ProcessInfo.Kind.Compute, OptionalLong.empty()),
                        Optional.of(who))),
                List.of(new GrantAnswer(
                        "grant",
                        BOOT,
                        new PodRef("bench", "train", pod.uid(), null),
                        true,
                        null,
                        List.of(),
                        false,
                        null,
                        null,
                        null,
                        null,
                        null,
                        null)));
    }

    /** Of the GpuNode's condition. */
    String reason() {
        return Conditions.find(status().conditions(), GpuNodeStatus.CPU_SCHEDULER)
                .map(Condition::getReason)
                .orElse("Default");
    }

    /** The phases in which the pod has spent a second, and the one that it is in. */
    String phases(Guest.Pod pod) {
        PodUsage usage = status().pods().stream()
                .filter(each -> each.pod().uid().equals(pod.uid()))
                .findFirst()
                .orElseThrow();
        return new TreeMap<>(usage.phaseSeconds()) + " s, now " + usage.mlPhase();
    }

    private SensorSample sample() {
        Load running = job;
        double perS = steps.next(Guest.now(), running == null ? OptionalLong.empty() : OptionalLong.of(running.steps()))
                .orElse(0);
        return new SensorSample(
                OptionalInt.of((int) (100 * perS * STEP_NS / 1e9)),
                Optional.empty(),
                Optional.empty(),
                OptionalDouble.empty(),
                OptionalInt.empty(),
                OptionalLong.empty(),
                SensorSample.Links.NONE);
    }

    @Override
    public Map<String, SensorReading> readSensors(Set<String> uuids, Set<String> withClocks) {
        return Map.of("GPU-0", new SensorReading(SettingRange.UNKNOWN, Optional.empty(), sample(), Map.of()));
    }

    @Override
    public void execute(String uuid, Runnable task) {
        task.run();
    }

    @Override
    public OptionalLong get(String uuid, GpuSetting setting) throws SettingRefusedException {
        throw new SettingRefusedException("this GPU has no settings", true);
    }

    @Override
    public void set(String uuid, GpuSetting setting, OptionalLong value) throws SettingRefusedException {
        get(uuid, setting);
    }

    @Override
    public void close() {
        poller.close();
        controller.close();
    }

    private GpuNodeStatus status() {
        return controller.report().orElseThrow().addTo(GpuNodeStatus.NONE, GpuNodeStatus.NONE, Instant.now());
    }

    private void assign(CpuScheduler scheduler, List<GpuProcess> processes, List<GrantAnswer> bookings) {
        PowerPolicySpec usual = PowerPolicySpec.DEFAULTS;
        PowerPolicySpec policy = new PowerPolicySpec(
                null,
                0,
                usual.mode(),
                usual.maxSlowdownPercent(),
                usual.profiles(),
                false,
                scheduler,
                usual.gridKgCo2PerKwh(),
                null,
                usual.vramHeadroom(),
                usual.maxPodsPerGpu(),
                usual.pollInterval(),
                usual.unmanagedProcesses(),
                usual.watchdog());
        GpuDevice gpu = new GpuDevice(
                0,
                "GPU-0",
                "none",
                new GpuDevice.Memory(0, 0, 0),
                processes,
                ComputeMode.DEFAULT,
                FaultReading.NONE,
                Optional.empty());
        GpuNodeSpec spec = new GpuNodeSpec(List.of(), "bench", policy, false);
        GpuSnapshot snapshot = new GpuSnapshot(Optional.empty(), List.of(gpu), true, List.of(), List.of(), Map.of());
        PowerInput input = new PowerInput(bookings, List.of(), spec, Map.of());
        controller.recall(GpuNodeStatus.NONE, false, policy.mode());
        polling.cancel(false);
        polling = poller.scheduleWithFixedDelay(
                () -> controller.update(reader.read(snapshot, input.podUids(), policy.mode(), Guest.now()), input),
                0,
                PolicyValues.of(policy).pollInterval().toMillis(),
                TimeUnit.MILLISECONDS);
    }
}
