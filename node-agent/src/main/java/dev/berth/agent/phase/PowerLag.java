package dev.berth.agent.phase;

import java.time.Duration;

/** Power may be a mean over a second, so after the clock falls it is judged against the old clock for that long. */
final class PowerLag {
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
