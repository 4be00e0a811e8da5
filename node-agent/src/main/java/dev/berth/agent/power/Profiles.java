package dev.berth.agent.power;

import dev.berth.agent.gpu.CardRange;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What each phase asks of the hardware: the defaults, under a policy's overrides. */
public final class Profiles {
    private record Defaults(double graphics, double power, double cpu) {}

    private Profiles() {}

    public static CardSetting card(PowerPolicySpec policy, MlPhase phase, CardRange range) {
        Defaults defaults = defaults(phase);
        return CardSetting.of(
                range,
                share(policy, phase, PowerPolicySpec.Profile::graphicsClockPercent, defaults.graphics()),
                share(policy, phase, PowerPolicySpec.Profile::memoryClockPercent, 1),
                share(policy, phase, PowerPolicySpec.Profile::powerLimitPercent, defaults.power()));
    }

    /** Where in each core's range its ceiling goes: 0 is the lowest, and 1 is as found. */
    static double cpu(PowerPolicySpec policy, MlPhase phase) {
        return share(
                policy,
                phase,
                PowerPolicySpec.Profile::cpuFrequencyPercent,
                defaults(phase).cpu());
    }

    private static Defaults defaults(MlPhase phase) {
        return switch (phase) {
            case GpuCompute -> new Defaults(1, 1, 0);
            case NcclCollective -> new Defaults(1.0 / 2, 0.7, 0);
            case DataLoading, Idle -> new Defaults(1.0 / 3, 0.6, 1);
            case OptimizerStep, Unknown -> new Defaults(1, 1, 1);
        };
    }

    private static double share(
            PowerPolicySpec policy,
            MlPhase phase,
            Function<PowerPolicySpec.Profile, @Nullable Integer> field,
            double standard) {
        PowerPolicySpec.Profile profile = policy.profiles().get(phase.name());
        Integer percent = profile == null ? null : field.apply(profile);
        return percent == null ? standard : percent / 100.0;
    }
}
