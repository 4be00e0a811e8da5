package dev.berth.agent.gpu;

import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * One reading of a GPU's sensors. What the GPU does not report is empty.
 *
 * @param percentByPid the processes' utilisation; an idle process is left out
 * @param peakPercentByPid each process's highest use of the cores, the memory, the encoder or the decoder since the last reading
 */
public record SensorSample(
        OptionalInt utilizationPercent,
        Optional<Map<Long, Integer>> percentByPid,
        Optional<Map<Long, Integer>> peakPercentByPid,
        OptionalDouble powerW,
        OptionalInt clockMHz,
        OptionalLong energyMillijoules,
        Links links) {
    public static final SensorSample NONE = new SensorSample(
            OptionalInt.empty(),
            Optional.empty(),
            Optional.empty(),
            OptionalDouble.empty(),
            OptionalInt.empty(),
            OptionalLong.empty(),
            Links.NONE);

    /** The bytes that the GPU's links have carried. These counters can wrap. */
    public record Links(
            OptionalLong nvlinkSent, OptionalLong nvlinkReceived, OptionalLong pcieSent, OptionalLong pcieReceived) {
        public static final Links NONE =
                new Links(OptionalLong.empty(), OptionalLong.empty(), OptionalLong.empty(), OptionalLong.empty());
    }
}
