package dev.berth.sandbox.bench;

import static java.util.Objects.requireNonNull;

import dev.berth.agent.energy.EnergyMeter;
import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.gpu.CardSample;
import dev.berth.agent.phase.CardLook;
import dev.berth.agent.phase.Look;
import dev.berth.agent.phase.PodActivity;
import dev.berth.agent.phase.Rate;
import dev.berth.agent.phase.Seconds;
import dev.berth.agent.power.Governor;
import dev.berth.agent.power.Plan;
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
final class AgentPilot implements Trial.Pilot {
    private static final String CARD = "card";
    private static final String POD = "pod";

    private final Governor governor = new Governor();
    private final EnergyMeter meter = new EnergyMeter(OptionalLong.empty());
    private final Rate ioWait = new Rate();
    private final PowerPolicySpec policy;
    private final Duration pollInterval;
    private final CardRange range;
    private double dueAt;

    AgentPilot(PowerPolicySpec policy, CardRange range) {
        this.policy = policy;
        this.pollInterval = PolicyValues.of(policy).pollInterval();
        this.range = range;
    }

    @Override
    public double steer(Trial trial) {
        if (trial.now() >= dueAt) {
            Duration at = Seconds.toDuration(trial.now());
            CardSample sample = trial.sample();
            OptionalDouble micros = ioWait.next(at, OptionalLong.of(trial.ioWaitMicros()));
            PodActivity activity = new PodActivity(
                    OptionalDouble.empty(),
                    OptionalDouble.of(micros.orElse(0) / 1e6),
                    Optional.empty(),
                    Optional.of(trial.progress()),
                    OptionalDouble.empty());
            Look look = new Look(
                    at,
                    List.of(new CardLook(CARD, range, sample, Map.of(POD, Set.of(1L)), false)),
                    Map.of(POD, activity));
            Plan plan = governor.next(
                    look, Map.of(CARD, meter.next(at, sample.energyMillijoules(), sample.powerW())), policy);
            trial.set(requireNonNull(plan.cards().get(CARD)).setting());
            dueAt = trial.now() + plan.nextLook(pollInterval).toMillis() / 1000.0;
        }
        return dueAt;
    }
}
