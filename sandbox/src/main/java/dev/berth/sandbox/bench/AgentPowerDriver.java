package dev.berth.sandbox.bench;

import static java.util.Objects.requireNonNull;

import dev.berth.agent.gpu.SensorSample;
import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.power.energy.EnergyMeter;
import dev.berth.agent.power.plan.PowerPlan;
import dev.berth.agent.power.plan.PowerPlanner;
import dev.berth.agent.telemetry.phase.CounterRate;
import dev.berth.agent.telemetry.phase.GpuTelemetry;
import dev.berth.agent.telemetry.phase.PodActivity;
import dev.berth.agent.telemetry.phase.Seconds;
import dev.berth.agent.telemetry.phase.TelemetrySample;
import dev.berth.api.PolicyValues;
import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.Set;

/** Steers with the agent's own governor, which sees only the sensors, the I/O pressure and the job's progress. */
final class AgentPowerDriver implements PowerSimulation.Pilot {
    private static final String GPU = "card";
    private static final String POD = "pod";

    private final PowerPlanner governor = new PowerPlanner();
    private final EnergyMeter meter = new EnergyMeter(OptionalLong.empty());
    private final CounterRate ioWait = new CounterRate();
    private final PowerPolicySpec policy;
    private final Duration pollInterval;
    private final SettingRange range;
    private double dueAt;

    AgentPowerDriver(PowerPolicySpec policy, SettingRange range) {
        this.policy = policy;
        this.pollInterval = PolicyValues.of(policy).pollInterval();
        this.range = range;
    }

    @Override
    public double steer(PowerSimulation trial) {
        if (trial.now() >= dueAt) {
            Duration at = Seconds.toDuration(trial.now());
            SensorSample sample = trial.sample();
            OptionalDouble micros = ioWait.next(at, OptionalLong.of(trial.ioWaitMicros()));
            PodActivity activity = new PodActivity(
                    OptionalDouble.empty(),
                    OptionalDouble.of(micros.orElse(0) / 1e6),
                    Optional.empty(),
                    Optional.of(trial.progress()),
                    OptionalDouble.empty());
            TelemetrySample look = new TelemetrySample(
                    at,
                    List.of(new GpuTelemetry(GPU, range, sample, Map.of(POD, Set.of(1L)), false)),
                    Map.of(POD, activity));
            PowerPlan plan = governor.next(
                    look, Map.of(GPU, meter.next(at, sample.energyMillijoules(), sample.powerW())), policy);
            trial.set(requireNonNull(plan.gpus().get(GPU)).setting());
            dueAt = trial.now()
                    + PowerPlan.sampleInterval(plan.lowered(), pollInterval).toMillis() / 1000.0;
        }
        return dueAt;
    }
}
