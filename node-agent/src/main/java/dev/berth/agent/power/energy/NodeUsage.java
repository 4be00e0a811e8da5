package dev.berth.agent.power.energy;

import dev.berth.api.EnergyAccount;
import dev.berth.api.GpuEnergy;
import dev.berth.api.MlPhase;
import dev.berth.api.PodUsage;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The totals of an {@link EnergyLedger} at one moment.
 *
 * @param gpus by UUID
 */
public record NodeUsage(Map<String, GpuUsage> gpus, List<PodUsage> pods, List<EnergyAccount> accounts) {
    public record GpuUsage(
            Optional<MlPhase> phase,
            @Nullable Integer utilizationPercent,
            double joules,
            Map<String, Double> phaseSeconds,
            GpuEnergy energy) {}
}
