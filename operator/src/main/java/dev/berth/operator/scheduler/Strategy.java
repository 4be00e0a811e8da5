package dev.berth.operator.scheduler;

import dev.berth.operator.placement.Placement;
import java.time.Duration;

/**
 * The scheduler's settings.
 *
 * @param backfillWindow how long anything that fits may pass a workload that does not
 */
public record Strategy(Placement placement, Duration backfillWindow) {}
