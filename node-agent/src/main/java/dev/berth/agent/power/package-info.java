/** Decides each card's clocks and power limit from its phases and its job's progress. Pure. */
@NullMarked
package dev.berth.agent.power;

import org.jspecify.annotations.NullMarked;
