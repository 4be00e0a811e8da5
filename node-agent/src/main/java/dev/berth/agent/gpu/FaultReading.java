package dev.berth.agent.gpu;

import dev.berth.api.RecoveryAction;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * What one reading says about a GPU's health. What the GPU did not report is empty.
 *
 * @param recoveryAction the driver's own verdict, which drivers before 565 do not give
 * @param eccErrors uncorrectable errors; a reset sets the count to zero
 * @param energyMillijoules a counter that starts again when the GPU is initialised
 */
public record FaultReading(
        Optional<RecoveryAction> recoveryAction, OptionalLong eccErrors, OptionalLong energyMillijoules) {
    public static final FaultReading NONE =
            new FaultReading(Optional.empty(), OptionalLong.empty(), OptionalLong.empty());
}
