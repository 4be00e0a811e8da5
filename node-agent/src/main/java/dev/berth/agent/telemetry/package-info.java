/** Samples the GPUs and the pods. All other features consume its snapshots. */
@NullMarked
package dev.berth.agent.telemetry;

import org.jspecify.annotations.NullMarked;
