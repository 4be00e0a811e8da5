package dev.berth.agent.telemetry.phase;

import dev.berth.api.MlPhase;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalDouble;

/**
 * What a pod does on the CPU, and what it reports about itself.
 *
 * @param ioWaitShare the share of time in which some task waited for I/O
 * @param hint the phase that the job names, while that is fresh
 * @param cpuWaitShare the share of time in which some task waited for a CPU
 */
public record PodActivity(
        OptionalDouble cpuCores,
        OptionalDouble ioWaitShare,
        Optional<MlPhase> hint,
        Optional<Progress> progress,
        OptionalDouble cpuWaitShare) {
    public static final PodActivity UNSEEN = new PodActivity(
            OptionalDouble.empty(), OptionalDouble.empty(), Optional.empty(), Optional.empty(), OptionalDouble.empty());

    /** The job's count of steps, and when it was written, on the clock of the {@link TelemetrySample}. */
    public record Progress(double count, Duration at) {}
}
