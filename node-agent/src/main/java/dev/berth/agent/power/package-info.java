/** Counts energy and controls clocks and power limits. Start at {@link dev.berth.agent.power.PowerController}. */
@NullMarked
package dev.berth.agent.power;

import org.jspecify.annotations.NullMarked;
