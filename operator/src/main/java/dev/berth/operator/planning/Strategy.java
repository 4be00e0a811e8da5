package dev.berth.operator.planning;

import java.time.Duration;

/**
 * The planner's settings.
 *
 * @param backfillWindow how long anything that fits may pass a waiter that does not
 */
public record Strategy(Placement placement, Duration backfillWindow) {}
