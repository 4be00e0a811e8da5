/** Applies a power plan to the hardware, and restores what it has changed. */
@NullMarked
package dev.berth.agent.power.tuning;

import org.jspecify.annotations.NullMarked;
