package dev.berth.operator.scheduler;

import dev.berth.operator.placement.PlacementPolicy;
import java.time.Duration;

/**
 * The scheduler's settings.
 *
 * @param backfillWindow how long anything that fits may pass a workload that does not
 */
public record SchedulingStrategy(PlacementPolicy placement, Duration backfillWindow) {}
