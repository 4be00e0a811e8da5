package dev.berth.agent.power;

import dev.berth.agent.cpu.CpuController;
import dev.berth.agent.cpu.SchedulerCounts;
import dev.berth.agent.cpu.SchedulerState;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuSetting;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.gpu.SensorReading;
import dev.berth.agent.host.HostSettings;
import dev.berth.agent.power.energy.EnergyLedger;
import dev.berth.agent.power.plan.PowerPlan;
import dev.berth.agent.power.plan.PowerPlanner;
import dev.berth.agent.power.tuning.ClockLockDetector;
import dev.berth.agent.power.tuning.ClockLocks;
import dev.berth.agent.power.tuning.NodeTuner;
import dev.berth.agent.power.tuning.TuningError;
import dev.berth.agent.telemetry.NodeSnapshot;
import dev.berth.agent.telemetry.phase.GpuTelemetry;
import dev.berth.agent.telemetry.phase.TelemetrySample;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes each telemetry snapshot through four steps: it counts the energy, detects the phases and plans the settings,
 * starts the changes, and passes the phases on to CPU scheduling. It never waits for the hardware.
 */
public final class PowerController implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(PowerController.class);
    private static final Duration RESTORE_WAIT = Duration.ofSeconds(10);
    private static final int BUSY_PERCENT = 50;

    /**
     * What one update found.
     *
     * @param latestPhases what the newest sample of each pod looks like, by UID
     * @param lowered a GPU is lowered, so work that starts on it must be noticed soon
     * @param changed a phase or a condition has changed, so the status is out of date
     */
    public record Result(Map<String, MlPhase> latestPhases, boolean lowered, boolean changed) {}

    private final PowerPlanner planner = new PowerPlanner();
    private final NodeTuner tuner;
    private final ClockLocks locks;
    private final CpuController cpu;
    private final InstantSource clock;
    private final Supplier<Duration> uptime;
    private PowerPolicySpec policy = PowerPolicySpec.DEFAULTS;
    private @Nullable EnergyLedger energy;
    private @Nullable PowerReport report;
    private boolean closed;

    public PowerController(
            PowerDriver driver, HostSettings host, CpuController cpu, InstantSource clock, Supplier<Duration> uptime) {
        this.tuner = new NodeTuner(driver, host);
        this.locks = new ClockLocks(driver, tuner, host.journal().sibling("unlocked-clocks"));
        this.cpu = cpu;
        this.clock = clock;
        this.uptime = uptime;
    }

    /** Continues the energy totals of the stored status. Only the first call has an effect. */
    public synchronized void recall(GpuNodeStatus stored, boolean sameBoot, PowerPolicySpec.Mode mode) {
        if (energy == null) {
            energy = new EnergyLedger(PowerReport.usageIn(stored), sameBoot);
            report = new PowerReport(energy.usage(), mode, List.of(), List.of(), SchedulerState.DEFAULT);
        }
    }

    /** Starts to restore every setting in the journal. This needs no API server. */
    public synchronized void restore() {
        var _ = tuner.follow(NodeTuner.AS_FOUND, false, uptime.get());
    }

    public synchronized Result update(NodeSnapshot snapshot, PowerInput input) {
        if (energy != null && !closed) {
            try {
                return control(snapshot, input, energy);
            } catch (RuntimeException e) {
                LOG.error("Power control failed, so the settings are restored", e);
                cpu.update(policy.cpuScheduler(), snapshot, Map.of(), Map.of());
                restore();
            }
        }
        return new Result(Map.of(), false, false);
    }

    /** Returns the latest phases and totals. There are none before {@link #recall}. */
    public synchronized Optional<PowerReport> report() {
        return Optional.ofNullable(report);
    }

    public SchedulerCounts schedulerCounts() {
        return cpu.counts();
    }

    /** Restores every setting, and changes none afterwards. What takes too long stays in the journal for the next start. */
    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        try {
            Duration deadline = uptime.get().plus(RESTORE_WAIT);
            do {
                restore();
                Thread.sleep(10);
            } while (!tuner.settled() && uptime.get().compareTo(deadline) < 0);
            tuner.follow(NodeTuner.AS_FOUND, false, uptime.get())
                    .forEach(error -> LOG.warn("The next start will try this again: {}", error.message()));
            cpu.stop();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private Result control(NodeSnapshot snapshot, PowerInput input, EnergyLedger ledger) {
        if (!input.policy().equals(policy)) {
            policy = input.policy();
            tuner.forgetRefusals();
        }
        EnergyLedger.Attribution attribution = input.attribution();
        TelemetrySample sample = toSample(snapshot, input);
        PowerPlan plan = planner.next(sample, ledger.meter(sample, attribution), policy);
        List<TuningError> errors = tuner.follow(plan, policy.mode() != PowerPolicySpec.Mode.Observe, snapshot.at());
        cpu.update(policy.cpuScheduler(), snapshot, plan.podPhases(), input.priorityByPod());
        input.vramByPod(snapshot.gpus()).forEach(ledger::notePeak);
        ledger.follow(snapshot.at(), plan);
        ledger.close(attribution.pods().keySet(), clock.instant());

        PowerReport next = new PowerReport(ledger.usage(), policy.mode(), errors, possiblyLocked(sample), cpu.state());
        boolean changed = report == null || next.differsBeyondTotals(report);
        report = next;
        return new Result(planner.latestByPod(), plan.lowered(), changed);
    }

    /** Updates what is known of the clock locks, and leaves out of each GPU's range the clocks that may be locked. */
    private TelemetrySample toSample(NodeSnapshot snapshot, PowerInput input) {
        List<GpuTelemetry> gpus = new ArrayList<>();
        for (GpuDevice gpu : snapshot.gpus().gpus()) {
            SensorReading sensors = snapshot.sensorsOf(gpu);
            ClockLockDetector.Load load = sensors.sample().utilizationPercent().orElse(0) >= BUSY_PERCENT
                    ? ClockLockDetector.Load.BUSY
                    : ClockLockDetector.Load.LIGHT;
            locks.observe(
                    gpu.uuid(),
                    sensors.range(),
                    sensors.clocks(),
                    input.isVacant(gpu) ? ClockLockDetector.Load.VACANT : load,
                    snapshot.at());
            gpus.add(snapshot.telemetryOf(gpu, locks.restrict(gpu.uuid(), sensors.range())));
        }
        return new TelemetrySample(snapshot.at(), gpus, snapshot.pods());
    }

    /** Returns the GPUs with pods whose graphics clock is left alone, because an administrator may have locked it. */
    private List<String> possiblyLocked(TelemetrySample sample) {
        return sample.gpus().stream()
                .filter(gpu -> policy.mode() != PowerPolicySpec.Mode.Observe
                        && !gpu.pidsByPod().isEmpty())
                .map(GpuTelemetry::uuid)
                .filter(uuid -> locks.mayBeLocked(uuid, GpuSetting.GraphicsClock))
                .toList();
    }
}
