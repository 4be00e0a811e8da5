package dev.berth.agent.guest;

import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.gpu.CardSample;
import dev.berth.agent.gpu.ClockReading;
import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.Faults;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.Knob;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.gpu.SettingRefused;
import dev.berth.agent.host.SharedFolders;
import dev.berth.agent.journal.Journal;
import dev.berth.agent.ledger.Card;
import dev.berth.agent.phase.Rate;
import dev.berth.agent.process.Identity;
import dev.berth.agent.process.Occupant;
import dev.berth.agent.process.PodCgroup;
import dev.berth.agent.process.ProcessId;
import dev.berth.agent.tuning.Assignment;
import dev.berth.agent.tuning.PowerLoop;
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
import java.util.TreeMap;

/**
 * The agent's own loops, from the sensors to the scheduler, on a node with one card. Only the card stands in: its
 * utilisation is the share of time that the job's steps took.
 */
final class BenchNode implements PowerDriver, AutoCloseable {
    private static final double STEP_NS = 5e6;
    private static final String BOOT = "guest";

    private final PowerLoop loop = PowerLoop.start(
            this,
            new PowerLoop.Host(
                    Guest.SYS, new SharedFolders(Guest.SCRATCH), new Journal(Guest.SCRATCH.resolve("state"), BOOT)),
            InstantSource.system(),
            () -> {});
    private final Rate steps = new Rate();
    private volatile Load job;

    /** With no GPU pod. Returns once that scheduler is in force. */
    void use(CpuScheduler scheduler) {
        job = null;
        assign(scheduler, List.of(), List.of());
        Guest.await(scheduler + " to be in force", () -> reason().equals(scheduler.name()));
    }

    void use(CpuScheduler scheduler, Guest.Pod pod, Load trainer) {
        job = trainer;
        Identity who = new Identity(
                new ProcessId(trainer.pid(), 0), "load", Optional.of(new PodCgroup(pod.uid(), Optional.empty())));
        assign(
                scheduler,
                List.of(new Occupant(
                        new GpuProcess(trainer.pid(), GpuProcess.Kind.Compute, OptionalLong.empty()),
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

    @Override
    public CardSample sample(String uuid) {
        Load running = job;
        double perS = steps.next(Guest.now(), running == null ? OptionalLong.empty() : OptionalLong.of(running.steps()))
                .orElse(0);
        return new CardSample(
                OptionalInt.of((int) (100 * perS * STEP_NS / 1e9)),
                Optional.empty(),
                OptionalDouble.empty(),
                OptionalInt.empty(),
                OptionalLong.empty(),
                CardSample.Links.NONE);
    }

    @Override
    public Optional<CardRange> range(String uuid) {
        return Optional.of(CardRange.UNKNOWN);
    }

    @Override
    public Optional<String> busId(String uuid) {
        return Optional.empty();
    }

    @Override
    public Optional<ClockReading> clock(String uuid, Knob clock) {
        return Optional.empty();
    }

    @Override
    public OptionalLong get(String uuid, Knob knob) throws SettingRefused {
        throw new SettingRefused("this card has no settings", true);
    }

    @Override
    public void set(String uuid, Knob knob, OptionalLong value) throws SettingRefused {
        get(uuid, knob);
    }

    @Override
    public void close() {
        loop.close();
    }

    private GpuNodeStatus status() {
        return loop.report().orElseThrow().addTo(GpuNodeStatus.NONE, GpuNodeStatus.NONE, Instant.now());
    }

    private void assign(CpuScheduler scheduler, List<Occupant> occupants, List<GrantAnswer> bookings) {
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
                usual.vramHeadroom(),
                usual.maxPodsPerGpu(),
                usual.pollInterval(),
                usual.unmanagedProcesses(),
                usual.watchdog());
        Card card = new Card(
                0,
                "GPU-0",
                "none",
                new Card.Memory(0, 0, 0),
                occupants,
                ComputeMode.DEFAULT,
                Faults.NONE,
                Optional.empty());
        GpuNodeSpec spec = new GpuNodeSpec(List.of(), "bench", policy, false);
        loop.assign(
                new Assignment(
                        List.of(card), bookings, spec, PolicyValues.of(policy).pollInterval(), Map.of()),
                GpuNodeStatus.NONE,
                BOOT);
    }
}
