package dev.berth.agent.telemetry.phase;

import java.time.Duration;

/**
 * The driver's power figure may be a mean over a second. After the clock falls, this keeps the old clock for that long,
 * so that the power is compared with the clock at which it was drawn.
 */
final class PowerLagFilter {
    private static final double LAG_S = 1;

    private double share;
    private Duration heldAt = Duration.ZERO;

    double clockShare(Duration now, double shareInForce) {
        if (shareInForce >= share || Seconds.between(heldAt, now) > LAG_S) {
            share = shareInForce;
            heldAt = now;
        }
        return share;
    }
}
