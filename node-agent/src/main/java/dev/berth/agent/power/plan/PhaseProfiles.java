package dev.berth.agent.power.plan;

import dev.berth.agent.gpu.SettingRange;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Gives the settings for each phase. A policy's {@code profiles} override the defaults. */
public final class PhaseProfiles {
    private record Defaults(double graphics, double power, double cpu) {}

    private PhaseProfiles() {}

    public static PowerCeilings gpu(PowerPolicySpec policy, MlPhase phase, SettingRange range) {
        Defaults defaults = defaults(phase);
        return PowerCeilings.of(
                range,
                share(policy, phase, PowerPolicySpec.Profile::graphicsClockPercent, defaults.graphics()),
                share(policy, phase, PowerPolicySpec.Profile::memoryClockPercent, 1),
                share(policy, phase, PowerPolicySpec.Profile::powerLimitPercent, defaults.power()));
    }

    /** Returns the cap on each core as a fraction of its range, from 0 for the lowest frequency to 1 for no cap. */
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
