package dev.berth.agent.gpu.nvml;

import java.time.Duration;

/**
 * How long the agent waits for NVML.
 *
 * @param poll how long a poll waits for a GPU before it goes on with that GPU's previous reading
 * @param query how long a query may take before its GPU counts as unresponsive
 */
public record NvmlTimeouts(Duration poll, Duration query) {
    public static final NvmlTimeouts AGENT = new NvmlTimeouts(Duration.ofMillis(50), Duration.ofMillis(500));

    /** The limit of work that is slow by nature, such as opening the driver or changing a clock. */
    static final Duration SLOW_CALL = Duration.ofSeconds(5);

    /** Returns time-outs under which each poll waits for all of its answers. */
    public static NvmlTimeouts waitingFor(Duration query) {
        return new NvmlTimeouts(query, query);
    }
}
