package dev.berth.operator.scheduler;

import java.time.Duration;
import dev.berth.operator.placement.Placement;
/**
 * The scheduler's settings.
 *
 * @param backfillWindow how long anything that fits may pass a workload that does not
 */
public record Strategy(Placement placement, Duration backfillWindow) {}
