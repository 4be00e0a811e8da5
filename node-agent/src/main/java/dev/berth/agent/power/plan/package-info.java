/** Decides which clocks and power limits the GPUs should have. */
@NullMarked
package dev.berth.agent.power.plan;

import org.jspecify.annotations.NullMarked;
