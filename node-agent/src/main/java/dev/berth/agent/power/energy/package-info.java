/** Counts each GPU's energy, and divides it between the pods. */
@NullMarked
package dev.berth.agent.power.energy;

import org.jspecify.annotations.NullMarked;
